import fc from "fast-check";

const PIECES = [
  ...`' " \` $ $$ \\ \\$ $( ) \${ } \${{ }} {{matrix.a}} {0} { # : - ? * & ! | > < % @ = ; , [ ] ~ a Z 0 é 😀`.split(
    " ",
  ),
  ...[
    "on",
    "no",
    "y",
    "null",
    "true",
    "3.10",
    "0x1F",
    "1e3",
    "010",
    "1_000",
    "12:30",
    "2027-01-02",
    ".inf",
    "<<",
    "---",
    "...",
    "EOF",
    "$HOME",
    "-n",
  ],
  ...[" ", "  ", "\t", "\n", "\n\n", "\r", "\r\n", "\u0085", "\u2028", "\u00a0", "\ufeff", "\u007f", "\u001b"],
];

/** Any text but a NUL, leaning on what YAML, shells and both platforms give a meaning to. */
export const awkwardText = fc
  .oneof(
    { weight: 4, arbitrary: fc.array(fc.constantFrom(...PIECES), { maxLength: 7 }).map((pieces) => pieces.join("")) },
    { weight: 1, arbitrary: fc.string({ unit: "binary", maxLength: 12 }) },
  )
  .filter((text) => !text.includes("\0"));

export const SEEDED = { seed: 20270102 };
