// Below this, loading node:v8 and changing a flag cost more than they save.
const SMALL_BUNDLE = 100_000;
export const LARGE_BUNDLE = 1_000_000;

/** Sets V8 up for definitions, in which nearly every function runs, and runs once. Only the command line loads any. */
export function tuneFor(code: string): void {
  if (code.length < SMALL_BUNDLE) return;
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  // Inlining makes the optimising compiler several times as slow, and the run is over before that has paid.
  setFlagsFromString("--no-turbo-inlining");
  if (code.length < LARGE_BUNDLE) return;
  // Otherwise each function is parsed twice.
  setFlagsFromString("--no-lazy");
  // The definitions stay alive to the end, so a full collection would find little.
  setFlagsFromString("--heap-growing-percent=400");
}
