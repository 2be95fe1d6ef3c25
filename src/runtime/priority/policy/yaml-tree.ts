import { EVENT_ID, type Event, getScalarValue, parseEvents, SCALAR_STYLE, YAMLException } from "js-yaml";
import { InputError } from "../../../common/errors";
import { positionsIn } from "../../../common/lines";

/** A YAML value with its line. Scalars stay text, so the keys 3.10 and off mean just that. */
export interface YamlNode {
  readonly line: number;
  /** Undefined where the file has nothing, `~` or `null`. */
  readonly value: string | readonly YamlNode[] | ReadonlyMap<string, YamlNode> | undefined;
  /** A scalar as written. */
  readonly text?: string;
}

/** A fault at a line of the policy. */
export class PolicyError extends InputError {
  constructor(
    readonly file: string,
    readonly line: number,
    readonly reason: string,
  ) {
    super(`${file}:${line}: ${reason}`);
  }
}

// js-yaml, since `yaml` takes longer to load and warm up than scoring a hundred jobs does.
export function readYamlTree(source: string, file: string): YamlNode {
  const events = eventsOf(source, file);
  const anchors = new Map<string, YamlNode>();
  let next = 0;
  let line = 1;
  const positionOf = positionsIn(source);

  function read(): YamlNode {
    const event = events[next++]!;
    if (event.type === EVENT_ID.DOCUMENT || event.type === EVENT_ID.POP) throw new Error("Expected a YAML node.");
    const offset = "start" in event ? event.start : "valueStart" in event ? event.valueStart : event.anchorStart;
    // An empty value has no place of its own.
    if (offset >= 0) line = positionOf(offset).line;
    const anchor = event.anchorStart >= 0 ? source.slice(event.anchorStart, event.anchorEnd) : undefined;
    let node: YamlNode | undefined;
    if (event.type === EVENT_ID.ALIAS) {
      node = anchors.get(anchor!);
      if (!node) throw new PolicyError(file, line, `*${anchor} names no anchor above it.`);
    } else if (event.type === EVENT_ID.SCALAR) {
      const text = getScalarValue(source, event);
      const isNull = event.style === SCALAR_STYLE.PLAIN && /^(?:~|null|Null|NULL|)$/.test(text);
      node = { line, value: isNull ? undefined : text, text };
    } else {
      node = { line, value: event.type === EVENT_ID.SEQUENCE ? readItems() : toMapping(readItems(), file) };
    }
    if (anchor !== undefined) anchors.set(anchor, node);
    return node;
  }

  function readItems(): YamlNode[] {
    const items: YamlNode[] = [];
    while (events[next]!.type !== EVENT_ID.POP) items.push(read());
    next++;
    return items;
  }

  const documents: YamlNode[] = [];
  while (next++ < events.length) documents.push(...readItems().filter(({ value }) => value !== undefined));
  if (documents[1]) throw new PolicyError(file, documents[1].line, "a second YAML document starts here. Keep one.");
  return documents[0] ?? { line: 1, value: undefined };
}

function eventsOf(source: string, file: string): Event[] {
  try {
    return parseEvents(source, {});
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const line = (error.mark?.line ?? 0) + 1;
    // The fault is often on the line before, and a pasted no-break space looks like the space that YAML wants.
    const shown = source
      .split("\n", line)
      .map(
        (text, index) => `\n  ${index + 1} | ${text.trimEnd().slice(0, 120).replaceAll("\u00a0", "<no-break space>")}`,
      );
    throw new PolicyError(file, line, `not valid YAML: ${error.reason}.${shown.slice(-2).join("")}`);
  }
}

/** An entry takes its key's line. Merged entries come first, which matters to a table of prefixes. */
function toMapping(items: readonly YamlNode[], file: string): Map<string, YamlNode> {
  const merged = new Map<string, YamlNode>();
  const own = new Map<string, YamlNode>();
  for (let index = 0; index < items.length; index += 2) {
    const [{ text: key, line }, entry] = [items[index]!, items[index + 1]!];
    if (key === undefined) throw new PolicyError(file, line, "a key must be plain text.");
    if (own.has(key)) throw new PolicyError(file, line, `"${key}" is already on line ${own.get(key)!.line}. Keep one.`);
    if (key !== "<<") own.set(key, { ...entry, line });
    else {
      for (const { value } of Array.isArray(entry.value) ? (entry.value as YamlNode[]).toReversed() : [entry]) {
        if (!(value instanceof Map)) throw new PolicyError(file, line, "<< merges mappings only.");
        for (const [name, node] of value as Map<string, YamlNode>) merged.set(name, node);
      }
    }
  }
  return merged.size > 0 ? new Map([...merged, ...own]) : own;
}
