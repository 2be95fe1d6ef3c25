import * as z from "zod";
import { type Duration, isDuration, toMilliseconds } from "../../../common/duration";
import { didYouMean } from "../../../common/suggest";

/** An object that refuses an unknown key by naming the nearest known one. */
export function strict<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const unknown = (key: string): string => `There is no option "${key}".${didYouMean(key, Object.keys(shape))}`;
  return z.strictObject(shape, {
    error: (issue) => (issue.code === "unrecognized_keys" ? issue.keys.map(unknown).join(" ") : undefined),
  });
}

export const duration = z.custom<Duration>(
  (value) => isDuration(value) && toMilliseconds(value) > 0,
  "Expected a duration above zero with its unit, such as 90s, 30m or 1h30m",
);

export const identifier = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,79}$/, "Expected up to 80 letters, digits, dots, dashes or underscores");

export const variableName = z
  .string()
  .regex(/^(?!lw_)[A-Za-z_]\w*$/i, "Expected an environment variable's name that does not start with LW_");

export const text = z.string().regex(/^[^\0]*[^\0\s][^\0]*$/, "Expected some text");

// Linux allows one argument 128 kB, and a workload's whole script is one.
export const script = z.string().max(32_000).pipe(text);

export const quantity = z
  .templateLiteral([z.number(), z.enum(["Mi", "Gi", "Ti"])], "Expected a size such as 512Mi, 64Gi or 2Ti")
  .refine((size) => Number.parseFloat(size) > 0, "Expected a size above zero");
export type Quantity = z.infer<typeof quantity>;

export function toMebibytes(size: Quantity): number {
  return Math.ceil(Number.parseFloat(size) * 1024 ** "MGT".indexOf(size.at(-2)!));
}

/** A path that can stand in Docker's flags. */
export const mountable = z.string().regex(/^\/[\w./+@-]+$/, "Expected an absolute path with no spaces");

/** The characters are few because a shell expands the pattern. */
export const relativePattern = z
  .string()
  .regex(/^(?!\/)(?!(.*\/)?\.\.(\/|$))(?!.*\*\*)[\w.*/+=@-]+$/, "Expected a relative path with no .., ** or spaces");
