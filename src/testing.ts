export { render, renderFiles } from "./synth/testing";
