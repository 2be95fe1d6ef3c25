import type { Comments, Target } from "../../model/declared";

/** Comments for the people who review the YAML. */
export interface CommentOptions {
  /** Lands above this in the YAML. */
  readonly comment?: string;
  /** Comments on single keys, by their path, such as `{ "with/ref": "Why this ref" }`. End a path with "#" for the end of its line. */
  readonly comments?: Comments;
}

/** Options of a part that need not exist on both targets. */
export interface TargetOptions extends CommentOptions {
  /** Leaves this out of the other target's file. */
  readonly only?: Target;
}
