/** Prints one line of progress or a message. stdout is kept for a command's result. */
export function printMessage(line: string): void {
  process.stderr.write(`${line}\n`);
}
