export type { Duration } from "./common/duration";
