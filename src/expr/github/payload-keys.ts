const words = (text: string): string[] => text.trim().split(/\s+/);

const BRANCH = words("label ref repo sha user");
const THREAD = `active_lock_reason assignee assignees author_association body closed_at comments comments_url created_at draft html_url id labels
  locked milestone node_id number state title updated_at url user`;

/** The keys of the parts of event payloads that are read most, by their path. */
export const PAYLOAD_KEYS: Readonly<Record<string, readonly string[] | undefined>> = {
  "": words(`action after answer assignee base_ref before branches changes check_run check_suite client_payload comment commit commits compare context
    created deleted deployment deployment_status description discussion enterprise forced forkee head_commit id inputs installation issue label master_branch member
    merge_group milestone name number organization package pages project project_card project_column pull_request pusher pusher_type reason ref ref_type registry_package
    release repository requested_action requested_reviewer requested_team review rule schedule sender sha state target_url thread type workflow workflow_job workflow_run`),
  pull_request:
    words(`${THREAD} _links additions auto_merge base changed_files commits commits_url deletions diff_url head issue_url maintainer_can_modify
    merge_commit_sha mergeable mergeable_state merged merged_at merged_by patch_url rebaseable requested_reviewers requested_teams review_comment_url
    review_comments review_comments_url stack statuses_url`),
  "pull_request.head": BRANCH,
  "pull_request.base": BRANCH,
  issue: words(`${THREAD} events_url labels_url pull_request reactions repository_url state_reason timeline_url type`),
};
