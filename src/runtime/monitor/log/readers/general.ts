import { count, FIGURE, figure, type Report } from "../reader";

const COUNT = String.raw`\d{1,3}(?:,\d{3})+(?!\d)|\d{1,12}`;
const IS = String.raw`["']?[ \t]{0,12}[:=#]?[ \t]{0,12}`;
const OF = String.raw`(?: {0,8}(?:/|of) {0,8}(${COUNT}))?`;
const VALUE = String.raw`${IS}(?:["']|tensor\()?(${FIGURE})`;

const LOSS = new RegExp(String.raw`loss(?:_step|/train/total|[/ ]train|/total)?${VALUE}`, "gi");
const GRAD_NORM = new RegExp(String.raw`(?:grad(?:ient)?[_ ]?|\bg|\| )norm${VALUE}`, "i");
const STEP = new RegExp(
  String.raw`\b(?:(?:global|train|num)[_ ]?)?(?:step|iter(?:ation)?|updates?)(?:\(train\))?${IS}\[? {0,8}(${COUNT})(?![.]?\d)${OF}`,
  "i",
);
const BATCH = new RegExp(String.raw`\b(?:batch|it)${IS}\[? {0,8}(${COUNT})${OF}`, "i");
const FRACTION = /(?:^|[[\s])(\d{1,9}) ?\/ {0,8}(\d{1,9})(?=[\]\s])/;
const EPOCH = new RegExp(String.raw`\b(?:epoch(?:\(train\))?|^train)${IS}\[?(\d{1,9})(?![.]?\d)(?: ?/ ?(\d+))?`, "i");
const EVALUATION = /\b(?:val|valid|validat\w+|eval|evaluat\w+|test|testing)\b|"dev"/i;
/** A path or a run's name, which may hold any word. */
const NAME = /[\w.-]*(?:\/[\w.-]+){2,}|\w+\.py\b|\btest-\w+|\w+-test\b/gi;
/** A line that names a step without having taken it. */
const MENTION = /checkpoint|ckpt|resum|restor|load|continu|skip|warm|every|\w[/\\][a-z]/i;
/** What may not stand before "loss": the rest of another name, or a word that makes it an evaluation's. */
const OTHER_LOSS =
  /(?:[\w/.-]|\b(?:val|valid|validation|eval|test|dev|best|final|aux|min|max|lowest|prev|previous|target|clip)\.? )$/i;
const TRAINING_LOSS =
  /(?:\b|reduced_)(?:train(?:ing)?|total|lm|av[gr]|mean|step|batch|running|actor\/pg)[_/-]$|\btrain\/CrossEntropy$/i;
const EVALUATION_NAME = /(?:val|valid|test|best)[/ ]\w+[_/-]$/i;
/** "val loss" and "val/acc" say whose figure that one is, and nothing of the rest of the line. */
const EVALUATION_FIGURE = /\b(?:val|valid|validation|eval|test)(?: loss|\/(?!step|iter|batch|epoch)\w+)/gi;
/** "train" right before "loss", or at the head of a part of the line. It captures what follows. */
const TRAINING_PART = /\btrain(?:ing)?[\W_]{1,5}$|[|,;] {0,8}["']?train(?:ing)?\b(?!.*\btrain)(.*)/i;

/** A format that has no reader of its own: a counter, a loss, or both, under their usual names. */
export function generalReport(line: string): Report | undefined {
  const loss = trainingLoss(line, isTrainingsAfter);
  if (loss === undefined) {
    const step = STEP.exec(line);
    return step && !isEvaluation(line) && !MENTION.test(line)
      ? { step: count(step[1]), total: count(step[2]) }
      : undefined;
  }
  const { step, total, epoch } = counter(line, line.slice(0, loss.at));
  return { step, total, epoch, loss: loss.value, gradNorm: figure(GRAD_NORM.exec(line)?.[1]) };
}

/** Whether a loss that follows this start of a line is the training's. One line may hold an evaluation's figures too. */
export function isTrainingsAfter(before: string): boolean {
  if (!EVALUATION.test(before)) return true;
  const part = TRAINING_PART.exec(before);
  return !isEvaluation((part ? (part[1] ?? "") : before).replace(EVALUATION_FIGURE, ""));
}

function isEvaluation(text: string): boolean {
  return EVALUATION.test(text) && EVALUATION.test(text.replace(NAME, ""));
}

/** The first loss whose name is neither a component's nor an evaluation's, and that `fits` the text before it. */
export function trainingLoss(
  text: string,
  fits?: (before: string) => boolean,
): { value: number; at: number } | undefined {
  LOSS.lastIndex = 0;
  for (let match = LOSS.exec(text); match; match = LOSS.exec(text)) {
    const before = text.slice(Math.max(0, match.index - 20), match.index);
    const isOther = OTHER_LOSS.test(before) && (!TRAINING_LOSS.test(before) || EVALUATION_NAME.test(before));
    if (!isOther && (!fits || fits(text.slice(0, match.index)))) return { value: figure(match[1])!, at: match.index };
  }
  return undefined;
}

function counter(line: string, beforeLoss: string): Report {
  const epoch = EPOCH.exec(line);
  const afterEpoch = epoch ? beforeLoss.slice(epoch.index + epoch[0].length) : beforeLoss;
  const step = STEP.exec(line) ?? BATCH.exec(line) ?? FRACTION.exec(afterEpoch);
  if (step) return { step: count(step[1]), total: count(step[2]), epoch: count(epoch?.[1]) };
  // One line an epoch: the epoch is the only counter, and not the one that checkpoints are named by.
  return epoch ? { step: count(epoch[1]), total: count(epoch[2]), epoch: 0 } : {};
}
