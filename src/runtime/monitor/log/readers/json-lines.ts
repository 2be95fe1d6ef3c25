import { count, FIGURE, figure, type Reader } from "../reader";

// Patterns, since Python writes a bare NaN that JSON.parse refuses.
const field = (names: string, value: string): RegExp => new RegExp(`"(?:${names})": ?"?(${value})`);
const STEP = field("(?:global_|train[_/]|_)?step|iter(?:ation)?|current_steps|num_updates", "\\d+");
const TOTAL = field("(?:total|max)(?:_s|S)teps|max_iters", "\\d+");
const LOSS = field("(?:train(?:ing)?[_/])?loss", FIGURE);
const GRAD_NORM = field("(?:train/)?(?:grad_norm|gnorm)", FIGURE);
const EVALUATION = /"(?:eval|val|valid|validation|evaluation|test|dev)"(?!: ?(?:false|null))/;

export const jsonLines: Reader = {
  report(line) {
    const step = STEP.exec(line);
    if (!step || EVALUATION.test(line)) return undefined;
    const [loss, gradNorm] = [figure(LOSS.exec(line)?.[1]), figure(GRAD_NORM.exec(line)?.[1])];
    return { step: count(step[1]), total: count(TOTAL.exec(line)?.[1]), loss, gradNorm };
  },
};
