/** Thrown where a target cannot express something. The message gives the way out, and the caller adds the place. */
export class Unsupported extends Error {}
