export { CiProject, type CiProjectOptions, Lanewright } from "./synth/projen-component";
