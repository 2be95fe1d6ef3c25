/** A clock whose sleeps pass at once. `onSleep` lets a test change the world as time goes by. */
export function fakeClock({ start = Date.parse("2026-01-01T00:00:00Z"), onSleep = undefined } = {}) {
  let now = start;
  const clock = {
    sleeps: [],
    onSleep,
    now: () => now,
    advance: (milliseconds) => void (now += milliseconds),
    async sleep(milliseconds, signal) {
      if (signal?.aborted) return;
      clock.sleeps.push(milliseconds);
      now += milliseconds;
      await clock.onSleep?.(milliseconds);
      // Lets sockets and signals through, so that a polling loop cannot starve them.
      await new Promise(setImmediate);
    },
  };
  return clock;
}
