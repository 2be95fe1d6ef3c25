import type { Shaped } from "../expr/shape";

const USER = {
  login: "string",
  id: "number",
  type: "string",
} as const;

const REPOSITORY = {
  name: "string",
  full_name: "string",
  default_branch: "string",
  fork: "boolean",
  private: "boolean",
  html_url: "string",
  owner: USER,
} as const;

const BRANCH = {
  ref: "string",
  sha: "string",
  label: "string",
  repo: REPOSITORY,
} as const;

const THREAD = {
  number: "number",
  title: "string",
  body: "string",
  state: "string",
  html_url: "string",
  author_association: "string",
  labels: "list",
  user: USER,
} as const;

const REMARK = {
  id: "number",
  body: "string",
  html_url: "string",
  author_association: "string",
  user: USER,
} as const;

/** The parts of event payloads that workflows commonly read. `.get(...)` reaches the rest. */
export const EVENT_PAYLOAD = {
  action: "string",
  number: "number",
  ref: "string",
  before: "string",
  after: "string",
  schedule: "string",
  sender: USER,
  repository: REPOSITORY,
  label: { name: "string" },
  head_commit: { id: "string", message: "string" },
  pull_request: {
    ...THREAD,
    draft: "boolean",
    merged: "boolean",
    merge_commit_sha: "string",
    head: BRANCH,
    base: BRANCH,
  },
  issue: { ...THREAD, pull_request: { url: "string" } },
  comment: REMARK,
  review: { ...REMARK, state: "string", commit_id: "string" },
  merge_group: {
    head_sha: "string",
    head_ref: "string",
    base_sha: "string",
    base_ref: "string",
  },
  release: {
    tag_name: "string",
    name: "string",
    prerelease: "boolean",
    draft: "boolean",
  },
  workflow_run: {
    id: "number",
    name: "string",
    event: "string",
    conclusion: "string",
    run_attempt: "number",
    head_sha: "string",
    head_branch: "string",
    head_repository: REPOSITORY,
    html_url: "string",
  },
} as const;

export type EventPayload = Shaped<typeof EVENT_PAYLOAD>;
