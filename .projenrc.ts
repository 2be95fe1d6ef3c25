import { CiProject, Lanewright } from "lanewright/projen";
import examples from "./examples/lanewright.config";
import config from "./lanewright.config";

const project = new CiProject({ name: "lanewright", projenrcCommand: "node dist/cli.js projenrc" });
new Lanewright(project, config);
new Lanewright(project, examples);
project.synth();
