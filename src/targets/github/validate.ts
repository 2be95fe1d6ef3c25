import { FeatureFlags } from "@actions/expressions/features";
import { convertWorkflowTemplate, NoOperationTraceWriter } from "@actions/workflow-parser";
import type { ObjectReader } from "@actions/workflow-parser/templates/object-reader";
import { TemplateContext, TemplateValidationErrors } from "@actions/workflow-parser/templates/template-context";
import { readTemplate } from "@actions/workflow-parser/templates/template-reader";
import {
  BooleanToken,
  LiteralToken,
  MappingToken,
  NullToken,
  NumberToken,
  SequenceToken,
  StringToken,
} from "@actions/workflow-parser/templates/tokens/index";
import type { TokenRange } from "@actions/workflow-parser/templates/tokens/token-range";
import { WORKFLOW_ROOT } from "@actions/workflow-parser/workflows/workflow-constants";
import { getWorkflowSchema } from "@actions/workflow-parser/workflows/workflow-schema";
import type { Origin } from "../../common/origin";
import type { Report } from "../../common/problem";
import { entriesOf, isList, notesOf, type Tree, type TreeMap } from "../yaml/tree";
import { standIn } from "./lenient";

const featureFlags = new FeatureFlags({ all: true });

interface Reading {
  readonly imported?: boolean;
  /** For a tree that was read from a file, where each key has a line. */
  readonly originAt?: (path: readonly string[]) => Origin;
}

/** Puts a workflow through GitHub's own parser. Handing it the tree is three times as fast as handing it the text. */
export function validateWorkflow(tree: TreeMap, report: Report, { imported, originAt }: Reading = {}): void {
  const context = new TemplateContext(
    new TemplateValidationErrors(),
    getWorkflowSchema(),
    new NoOperationTraceWriter(),
  );
  context.state.featureFlags = featureFlags;
  const reader = new TreeReader(tree, context.getFileId("workflow"), imported);
  const root = readTemplate(context, WORKFLOW_ROOT, reader, reader.file);
  // It awaits only to fetch other files, so here it has finished when it returns.
  if (root) void convertWorkflowTemplate(context, root, undefined, { featureFlags });
  for (const { rawMessage, range } of context.errors.getErrors()) {
    const { origin, path } = reader.spotAt(range);
    const where = path().join(".");
    report(originAt?.(path()) ?? origin, `GitHub would refuse ${where || "this workflow"}: ${rawMessage}`);
  }
}

interface Spot {
  readonly origin: Origin;
  readonly path: () => readonly string[];
}

// The parser counts lines onward inside a script, so each token's line leaves room for that.
const LINES_PER_TOKEN = 1_000_000;

class TreeReader implements ObjectReader {
  private readonly events: (LiteralToken | MappingToken | SequenceToken | "]" | "}")[] = [];
  private readonly spots: Spot[] = [];
  private next = 0;

  constructor(
    tree: TreeMap,
    readonly file: number,
    private readonly isLenient = false,
  ) {
    this.add(tree, { origin: notesOf(tree)!.origin!, path: () => [] });
  }

  spotAt(range: TokenRange | undefined): Spot {
    return this.spots[Math.floor((range?.start.line ?? 0) / LINES_PER_TOKEN)] ?? this.spots[0]!;
  }

  allowLiteral = (): LiteralToken | undefined => this.take((event) => event instanceof LiteralToken);
  allowSequenceStart = (): SequenceToken | undefined => this.take((event) => event instanceof SequenceToken);
  allowMappingStart = (): MappingToken | undefined => this.take((event) => event instanceof MappingToken);
  allowSequenceEnd = (): boolean => this.take((event) => event === "]") !== undefined;
  allowMappingEnd = (): boolean => this.take((event) => event === "}") !== undefined;
  validateStart(): void {}
  validateEnd(): void {}

  private take<Event>(matches: (event: unknown) => event is Event): Event | undefined {
    const event = this.events[this.next];
    if (!matches(event)) return undefined;
    this.next++;
    return event;
  }

  private add(tree: Tree, outer: Spot): void {
    const origin = notesOf(tree)?.origin;
    const spot = origin ? { origin, path: outer.path } : outer;
    const start = { line: (this.spots.push(spot) - 1) * LINES_PER_TOKEN + 1, column: 1 };
    const range = { start, end: start };
    if (typeof tree === "string") this.events.push(new StringToken(this.file, range, tree, undefined));
    else if (typeof tree === "number") this.events.push(new NumberToken(this.file, range, tree, undefined));
    else if (typeof tree === "boolean") this.events.push(new BooleanToken(this.file, range, tree, undefined));
    else if (tree === null) this.events.push(new NullToken(this.file, range, undefined));
    else {
      this.events.push(
        isList(tree) ? new SequenceToken(this.file, range, undefined) : new MappingToken(this.file, range, undefined),
      );
      for (const [key, child] of entriesOf(tree)) {
        const inner = {
          origin: notesOf(child)?.origin ?? spot.origin,
          path: () => [...spot.path(), key],
        };
        if (!isList(tree)) this.add(key, inner);
        this.add(this.isLenient ? standIn(child, inner.path()) : child, inner);
      }
      this.events.push(isList(tree) ? "]" : "}");
    }
  }
}
