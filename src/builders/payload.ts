import type { Json } from "../expr/node";

interface User {
  readonly login: string;
  readonly id: number;
  readonly type: string;
}

interface Repository {
  readonly name: string;
  readonly full_name: string;
  readonly default_branch: string;
  readonly fork: boolean;
  readonly private: boolean;
  readonly html_url: string;
  readonly owner: User;
}

interface Branch {
  readonly ref: string;
  readonly sha: string;
  readonly label: string;
  readonly repo: Repository;
}

interface Thread {
  readonly number: number;
  readonly title: string;
  readonly body: string;
  readonly state: string;
  readonly html_url: string;
  readonly author_association: string;
  readonly labels: readonly Json[];
  readonly user: User;
}

interface Remark {
  readonly id: number;
  readonly body: string;
  readonly html_url: string;
  readonly author_association: string;
  readonly user: User;
}

/** The parts of event payloads that workflows commonly read. `.get(...)` reaches the rest. */
export interface EventPayload {
  readonly action: string;
  readonly number: number;
  readonly ref: string;
  readonly before: string;
  readonly after: string;
  readonly schedule: string;
  readonly sender: User;
  readonly repository: Repository;
  readonly label: { readonly name: string };
  readonly head_commit: { readonly id: string; readonly message: string };
  readonly pull_request: Thread & {
    readonly draft: boolean;
    readonly merged: boolean;
    readonly merge_commit_sha: string;
    readonly head: Branch;
    readonly base: Branch;
  };
  readonly issue: Thread & { readonly pull_request: { readonly url: string } };
  readonly comment: Remark;
  readonly review: Remark & { readonly state: string; readonly commit_id: string };
  readonly merge_group: {
    readonly head_sha: string;
    readonly head_ref: string;
    readonly base_sha: string;
    readonly base_ref: string;
  };
  readonly release: {
    readonly tag_name: string;
    readonly name: string;
    readonly prerelease: boolean;
    readonly draft: boolean;
  };
  readonly workflow_run: {
    readonly id: number;
    readonly name: string;
    readonly event: string;
    readonly conclusion: string;
    readonly run_attempt: number;
    readonly head_sha: string;
    readonly head_branch: string;
    readonly head_repository: Repository;
    readonly html_url: string;
  };
}
