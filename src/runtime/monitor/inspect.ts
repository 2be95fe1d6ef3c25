import { closeSync, openSync, readSync } from "node:fs";
import { InputError, messageOf } from "../../common/errors";
import { type Diagnosis, diagnose } from "./log/diagnosis";
import { RunLog } from "./log/run-log";

/** The diagnosis of a log file, or of standard input for "-". */
export function inspect(path: string, pattern?: string): Diagnosis {
  const log = new RunLog(pattern);
  const input = log.input();
  const buffer = Buffer.allocUnsafe(64 * 1024);
  try {
    const file = path === "-" ? 0 : openSync(path, "r");
    for (let size: number, first = true; (size = readSync(file, buffer)) > 0; first = false) {
      if (first && buffer.readUInt16BE() === 0x1f8b)
        throw new Error("it is compressed. Pipe it through zcat to --inspect -");
      input.write(buffer.subarray(0, size));
    }
    closeSync(file);
  } catch (error) {
    throw new InputError(`Cannot read the log ${path}: ${messageOf(error)}`);
  }
  input.end();
  return diagnose(log);
}
