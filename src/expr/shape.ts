import type { Json } from "./node";

/** A context's properties as data, so that the importer can read what the types are made from. A list names the only values. */
export type Shape = keyof Leaves | readonly string[] | { readonly [key: string]: Shape };

interface Leaves {
  string: string;
  number: number;
  boolean: boolean;
  strings: readonly string[];
  list: readonly Json[];
}

/** The type that a shape describes. */
export type Shaped<Of> = Of extends keyof Leaves
  ? Leaves[Of]
  : Of extends readonly string[]
    ? Of[number]
    : { readonly [Key in keyof Of]: Shaped<Of[Key]> };
