const SMALL_BYTES = 128 * 1024;

/**
 * A small matrix is scored before V8's optimizing compiler is done, and Node.js then waits for the compiler before it
 * exits, which doubles the cost of scoring. Call this last: modules load more slowly once a flag has changed.
 */
export function skipOptimizerFor(input: Buffer): void {
  if (input.length > SMALL_BYTES) return;
  void process.stdout;
  process.getBuiltinModule("node:v8").setFlagsFromString("--no-opt");
}
