// Builders that `lanewright import` writes, beyond those that hand-written pipelines usually need.

export { multiline } from "../expr/functions";
export { cellOf } from "./matrix";
export { unchecked } from "./unchecked";
