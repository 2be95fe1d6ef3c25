import { setImmediate } from "node:timers/promises";

/** A clock on which time passes only when everything is waiting for it. */
export function virtualClock() {
  let now = 1_800_000_000_000;
  const timers = [];

  function after(milliseconds, action) {
    const at = now + Math.round(milliseconds);
    timers.splice(timers.findLastIndex((timer) => timer.at > at) + 1, 0, { at, action });
  }

  return {
    now: () => now,
    after,
    sleep: (milliseconds, signal) =>
      new Promise((resolve) => {
        if (signal?.aborted) return resolve();
        const wake = () => resolve(signal?.removeEventListener("abort", wake));
        signal?.addEventListener("abort", wake);
        after(milliseconds, wake);
      }),
    /** Passes time until `work` settles. */
    async run(work) {
      let done = false;
      const result = work.finally(() => (done = true));
      const limit = now + 48 * 3_600_000;
      for (await setImmediate(); !done; await setImmediate()) {
        if (timers.length === 0 || now > limit) throw new Error("The schedule never ends.");
        const timer = timers.pop();
        now = timer.at;
        timer.action();
      }
      return result;
    },
  };
}

/** A seeded source of choices (the generator is Lehmer's). */
export function dice(seed) {
  let state = ((Math.imul(seed + 1, 0x9e3779b1) >>> 1) % 2147483646) + 1;
  const next = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const between = (low, high) => low + Math.floor(next() * (high - low + 1));
  return {
    between,
    chance: (probability) => next() < probability,
    pick: (items) => items[between(0, items.length - 1)],
  };
}

export const SECOND = 1000;
export const MINUTE = 60_000;
