import type { Reader } from "../reader";

/** Lightning's steps and losses are on its tqdm bar. Its Rich bar writes nothing to a pipe until training ends. */
export const lightning: Reader = {
  marks: {
    quiet: /GPU available: (?:True|False)/,
    completed: /`Trainer\.fit` stopped: /,
    // After either it may exit 0.
    signalled: /Received SIGTERM: \d|Detected KeyboardInterrupt/,
  },
};
