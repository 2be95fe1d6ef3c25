import { expect, test } from "vitest";
import { formatDuration, toMilliseconds, toMinutes } from "../../src/common/duration";

test("durations add their parts, and timeouts round up to whole minutes", () => {
  expect(["250ms", "90s", "1h30m", "1.5h", "2d"].map((text) => toMilliseconds(text))).toEqual([
    250, 90e3, 5400e3, 5400e3, 172800e3,
  ]);
  expect(toMinutes("61s")).toBe(2);
});

test.each(["30", "", "1mo", "1h junk", "-5m", "5 m", "5M"])("%j is refused with the option's name", (text) => {
  expect(() => toMilliseconds(text, "--stall")).toThrow(/^--stall must be a number with a unit/);
});

test("a duration prints as its two largest units", () => {
  expect([40, 45e3, 60e3, 5405e3, 3605e3, 90061e3].map(formatDuration)).toEqual([
    "40ms",
    "45s",
    "1m",
    "1h30m",
    "1h",
    "1d1h",
  ]);
});
