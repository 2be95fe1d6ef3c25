import { isAlias, isMap, isScalar, LineCounter, type ParsedNode, type Scalar, type YAMLMap, type YAMLSeq } from "yaml";
import { isPlainObject, toList } from "../../common/objects";
import { Origin } from "../../common/origin";
import type { Report } from "../../common/problem";
import type { Declared } from "../../model/declared";
import { CommentTree, type Entry, type Path } from "./comments";
import { TOO_DEEP, TOO_MANY, YAML_LIMITS } from "./limits";
import { parseSyntax, Unreadable } from "./syntax";
import type { Tree, TreeMap } from "./tree";

/** A YAML file as plain data, with aliases and merge keys expanded. */
export interface Source {
  readonly file: string;
  readonly tree: Tree;
  /** Where a key or an item stands or, if there is none, the nearest one around it. */
  originAt(path: Path): Origin;
  /** Its origin, and the comments in it that no part inside it has taken. */
  declared(path: Path): Declared;
  /** Keys that stand twice in one map. The later one is in the tree. */
  readonly repeats: readonly { readonly key: string; readonly origin: Origin }[];
  readonly merges: readonly Origin[];
}

/** Gives a plain number's value where a platform's parser differs from YAML 1.2. */
export type Retype = (source: string, value: Tree) => Tree;

/** Reports why the text cannot be read, if so. `retypeFor` is given the keys at the top of the file. */
export function readSource(
  file: string,
  given: string,
  report: Report,
  retypeFor: (keys: readonly string[]) => Retype | undefined = () => undefined,
): Source | undefined {
  const lines = new LineCounter();
  const originOf = (offset: number, below?: Origin["at"]): Origin => {
    const { line, col } = lines.linePos(offset);
    return new Origin({ file, line, column: col }, below);
  };
  try {
    const { document, comments } = parseSyntax(given.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n"), lines);
    const top = isMap(document.contents) ? document.contents.items.map(({ key }) => String(key)) : [];
    const walk = new Walk(lines, retypeFor(top), (offset, message) => report(originOf(offset), message, "warning"));
    const tree = walk.read(document.contents, [], false);
    const commentTree = new CommentTree(comments, walk.entries);
    const originAt = (path: Path): Origin =>
      originOf(walk.offsetAt(tree, path) ?? document.contents?.range[0] ?? 0, (keys) => originAt([...path, ...keys]));
    return {
      file,
      tree,
      originAt,
      declared: (path) => ({ origin: originAt(path), ...commentTree.take(path) }),
      repeats: walk.repeats.map(({ key, offset }) => ({ key, origin: originOf(offset) })),
      merges: walk.merges.map((offset) => originOf(offset)),
    };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return void report(originOf(error.offset), error.message);
  }
}

interface Anchored {
  readonly tree: Tree;
  readonly values: number;
  readonly characters: number;
  readonly height: number;
}

/** An alias shares its anchor's data and adds its size to the count, so a bomb is refused without being expanded. */
class Walk {
  readonly entries: Entry[] = [];
  readonly repeats: { key: string; offset: number }[] = [];
  readonly merges: number[] = [];
  private readonly offsets = new WeakMap<object, Map<string, number>>();
  private readonly anchors = new Map<string, Anchored>();
  private values = 0;
  private characters = 0;
  private deepest = 0;

  constructor(
    private readonly lines: LineCounter,
    private readonly retype: Retype | undefined,
    private readonly warn: (offset: number, message: string) => void,
  ) {}

  offsetAt(root: Tree, path: Path): number | undefined {
    let offset: number | undefined;
    let tree: Tree | undefined = root;
    for (const key of path) {
      if (typeof tree !== "object" || tree === null) break;
      offset = this.offsets.get(tree)?.get(String(key)) ?? offset;
      tree = (tree as TreeMap)[key];
    }
    return offset;
  }

  read(node: ParsedNode | null, path: Path, inFlow: boolean): Tree {
    if (node === null) return null;
    const [offset] = node.range;
    if (isAlias(node)) {
      const anchored = this.anchors.get(node.source);
      if (!anchored)
        throw new Unreadable(`No anchor &${node.source} ends before this alias. Define it further up.`, offset);
      this.count(anchored.values, anchored.characters, path.length + anchored.height, offset);
      return anchored.tree;
    }
    if (node.tag && !/^(!|tag:yaml.org,2002:(str|int|float|bool|null|map|seq))$/.test(node.tag))
      throw new Unreadable(`Pipelines have no YAML tag ${node.tag}. Remove it, or quote the value.`, offset);
    const { values, characters, deepest } = this;
    this.deepest = path.length;
    this.count(1, isScalar(node) ? node.source.length : 0, path.length, offset);
    const flow = inFlow || (!isScalar(node) && node.flow === true);
    const tree = isScalar(node)
      ? this.scalar(node)
      : isMap(node)
        ? this.map(node, path, flow)
        : this.list(node, path, flow);
    if (node.anchor) {
      const size = { values: this.values - values, characters: this.characters - characters };
      this.anchors.set(node.anchor, { tree, ...size, height: this.deepest - path.length });
    }
    this.deepest = Math.max(deepest, this.deepest);
    return tree;
  }

  private scalar({ value, source, range: [offset], type, tag }: Scalar.Parsed): Tree {
    const tree = this.retype && type === "PLAIN" && !tag ? this.retype(source, value as Tree) : (value as Tree);
    if (typeof tree === "number" && !Number.isFinite(tree))
      throw new Unreadable(`${source} is not a finite number. Put it in quotes if it is text.`, offset);
    if (typeof tree === "number" && /^\d+\.\d+0$/.test(source))
      this.warn(offset, `${source} without quotes is the number ${tree}. Put it in quotes if it is a version.`);
    return tree;
  }

  private list({ items }: YAMLSeq.Parsed, path: Path, inFlow: boolean): Tree {
    const list = items.map((item, place) => this.entry(item, [...path, place], item.range[0], inFlow));
    this.offsets.set(list, new Map(items.map((item, place) => [String(place), item.range[0]])));
    return list;
  }

  private map({ items }: YAMLMap.Parsed, path: Path, inFlow: boolean): Tree {
    const values = new Map<string, Tree | undefined>();
    const offsets = new Map<string, number>();
    const own = new Set<string>();
    for (const { key: keyNode, value } of items) {
      const [offset] = keyNode.range;
      const name = this.read(keyNode, path, true);
      if (typeof name === "object" && name !== null)
        throw new Unreadable(
          "A key must be text. If this is a value that starts with a brace, put it in quotes.",
          offset,
        );
      const key = String(name ?? "");
      if (isScalar(keyNode) && keyNode.type === "PLAIN" && key === "<<") {
        this.merges.push(offset);
        for (const merged of toList(this.read(value, path, inFlow))) {
          if (!isPlainObject(merged)) throw new Unreadable("<< takes a map or a list of maps.", offset);
          for (const [inner, tree] of Object.entries(merged as TreeMap)) {
            if (values.has(inner)) continue;
            values.set(inner, tree);
            offsets.set(inner, this.offsets.get(merged)!.get(inner)!);
          }
        }
        continue;
      }
      if (own.size === own.add(key).size) this.repeats.push({ key, offset });
      values.set(key, this.entry(value, [...path, key], offset, inFlow));
      offsets.set(key, offset);
    }
    const map = Object.fromEntries(values);
    this.offsets.set(map, offsets);
    return map;
  }

  private entry(node: ParsedNode | null, path: Path, offset: number, inFlow: boolean): Tree {
    const { line } = this.lines.linePos(offset);
    // A comment after "key: [a, b]" is about the key.
    if (!inFlow || this.entries.at(-1)?.line !== line) this.entries.push({ path, offset, line });
    return this.read(node, path, inFlow);
  }

  private count(values: number, characters: number, depth: number, offset: number): void {
    this.values += values;
    this.characters += characters;
    this.deepest = Math.max(this.deepest, depth);
    if (depth > YAML_LIMITS.depth) throw new Unreadable(TOO_DEEP, offset);
    if (this.values > YAML_LIMITS.values || this.characters > YAML_LIMITS.characters)
      throw new Unreadable(TOO_MANY, offset);
  }
}
