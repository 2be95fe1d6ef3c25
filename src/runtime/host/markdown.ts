export * from "../../common/markdown";
