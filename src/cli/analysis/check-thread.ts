import { setFlagsFromString } from "node:v8";
import { parentPort, workerData } from "node:worker_threads";
import { checkShare } from "./check-files";

// This holds for every thread. It comes after loading, since V8 refuses bytecode that was made under other flags.
if (workerData.isBrief) setFlagsFromString("--no-opt");

// oxlint-disable-next-line require-post-message-target-origin -- a port has no origin
parentPort!.postMessage(checkShare(workerData));
