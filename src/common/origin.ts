import { dirname, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { memoize } from "./memoize";
import { LIBRARY_IN_STACKS } from "./package-files";

/** A position in a file; lines and columns count from 1. */
export interface Place {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

// dist/ once built, src/common/ under test.
const ownFolder = dirname(fileURLToPath(import.meta.url)).replace(/[\\/]common$/, "") + sep;
// Enough to get from any builder to its caller. Each further frame costs time and memory for every step.
const FRAMES = 5;
const bundles = new Map<string, ToSource>();

/** The way from a bundle of the user's files back to their TypeScript. */
type ToSource = (place: Place) => Place | undefined;

export type Locate = () => Place | undefined;

/** The key under which a template of such a bundle holds the way to its place. */
export const TEMPLATE_PLACE: unique symbol = Symbol.for("lanewright.template");

/** Where a node was declared. Its fields are private, so it changes neither a model's JSON nor its equality. */
export class Origin {
  // V8 formats a stack only when it is read, so an origin that no message needs costs little.
  readonly #trace: { stack?: string } | undefined;
  readonly #below: ((keys: readonly string[]) => Origin) | undefined;
  #place: Place | Locate | undefined;

  /**
   * Without a place, the user's line that led to this call. A function is asked for the place once that is needed.
   * Given another origin, its place under a new identity.
   */
  constructor(place?: Place | Locate | Origin, below?: (keys: readonly string[]) => Origin) {
    this.#below = below;
    if (place instanceof Origin) {
      this.#trace = place.#trace;
      this.#place = place.#place;
    } else if (place) this.#place = place;
    else {
      this.#trace = {};
      const limit = Error.stackTraceLimit;
      Error.stackTraceLimit = FRAMES;
      Error.captureStackTrace(this.#trace, Origin);
      Error.stackTraceLimit = limit;
    }
  }

  /** Where a key inside the node stands. Only a node read from YAML can tell; any other gives its own line. */
  at(keys: readonly string[]): Origin {
    return this.#below?.(keys) ?? this;
  }

  locate(): Place | undefined {
    const known = typeof this.#place === "function" ? this.#place() : this.#place;
    return (this.#place = known ?? firstUserFrame(this.#trace?.stack ?? ""));
  }
}

export function registerBundle(file: string, toSource: ToSource): void {
  bundles.set(file, toSource);
}

/** For an origin. Undefined for a template that is in no bundle of the user's files. */
export function placeOfTemplate(strings: TemplateStringsArray): Locate | undefined {
  return (strings as { [TEMPLATE_PLACE]?: Locate })[TEMPLATE_PLACE];
}

const pathOf = memoize((location) => (location.startsWith("file:") ? fileURLToPath(location) : location));

export function firstUserFrame(stack: string): Place | undefined {
  for (const [, location = "", line, column] of stack.matchAll(
    /^\s+at (?:async )?(?:[^(\n]* \()?(.+):(\d+):(\d+)\)?$/gm,
  )) {
    const file = pathOf(location);
    const place = { file, line: Number(line), column: Number(column) };
    const toSource = bundles.get(file);
    if (toSource) return toSource(place);
    if (file !== LIBRARY_IN_STACKS && !file.startsWith(ownFolder) && !/^node:|[\\/]node_modules[\\/]/.test(file))
      return place;
  }
  return undefined;
}
