import { setFlagsFromString } from "node:v8";

const LARGE_BUNDLE = 1_000_000;

/** Sets V8 up for definitions, in which nearly every function runs, and runs once. Only the command line loads any. */
export function tuneFor(code: string): void {
  // Inlining makes the optimising compiler several times as slow, and the run is over before that has paid.
  setFlagsFromString("--no-turbo-inlining");
  // Otherwise each function is parsed twice.
  if (code.length > LARGE_BUNDLE) setFlagsFromString("--no-lazy");
}
