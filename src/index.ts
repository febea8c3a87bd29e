// The operations behind the commands. docs/library.md shows one use.

export { openAnnotationDraft } from "./gitstore/annotation-drafts.js";
export { changeStatus } from "./gitstore/changes/change-status.js";
export { commitChange } from "./gitstore/changes/commit-change.js";
export { diffChange } from "./gitstore/changes/diff-change.js";
export { mergeChange } from "./gitstore/changes/merge-change.js";
export { removeWorktree } from "./gitstore/changes/remove-worktree.js";
export { updateChange } from "./gitstore/changes/update-change.js";
// The desk, reports and sync
export { layOutDesk } from "./gitstore/desk/lay-out-desk.js";
export { syncDesk } from "./gitstore/desk/sync-desk.js";
// A project, and errors
export { openProject, type Project, type ProjectOptions } from "./gitstore/project.js";
export { listRuns } from "./gitstore/runs/list-runs.js";
export { readAttemptLog, readRun } from "./gitstore/runs/read-run.js";
export { readSession } from "./gitstore/sessions/read-session.js";
export { type SearchHit, searchSessions } from "./gitstore/sessions/search-sessions.js";
export { grantTrust, pendingTrust } from "./gitstore/trust/pending-trust.js";
export { revokeTrust } from "./gitstore/trust/trust-store.js";
export { listWorktrees, type Worktree } from "./gitstore/worktrees/worktree.js";
export type { Run, RunSummary } from "./model/run/run.js";
export { openGates, outputOf } from "./model/run/run-queries.js";
export type * from "./model/session/entry.js";
// Transcripts
export { answerOf, turnsOf } from "./model/session/entry.js";
export { formatEntry, formatHeader } from "./model/session/format-entry.js";
export type { EntryEvent } from "./model/session/live-entry.js";
export { parseEntry, parseHeader } from "./model/session/parse-entry.js";
export type { Session } from "./model/session/session.js";
export type { SessionDetails } from "./model/session/session-details.js";
export type { SessionFilter, SessionRow } from "./model/session/session-row.js";
export type { SyncReport } from "./model/sync/sync-report.js";
export type { UsageTotals } from "./model/usage-totals.js";
export { UserError } from "./model/user-error.js";
export { checkWorkflow } from "./model/workflow/check-workflow.js";
export { createAgent } from "./runner/agents/create-agent.js";
// Agents, models and trust
export { listAgents } from "./runner/agents/list-agents.js";
export { abandonChange, reviveChange } from "./runner/changes/abandon-change.js";
export { blame } from "./runner/changes/blame.js";
export { forkSession } from "./runner/changes/fork-session.js";
// Worktrees and change sets
export { newWorktree } from "./runner/changes/new-worktree.js";
export { publishChange } from "./runner/changes/publish-change.js";
export { rewindSession } from "./runner/changes/rewind-session.js";
export { diagnose } from "./runner/doctor/diagnose.js";
export type { Finding } from "./runner/doctor/finding.js";
export { answerQuestion } from "./runner/hooks/answer-question.js";
export { importTranscripts } from "./runner/import/import-transcripts.js";
export { listModels } from "./runner/providers/list-models.js";
export { buildSite, type SiteOptions } from "./runner/report/build-site.js";
export { renderReport } from "./runner/report/render-report.js";
export { compactSession } from "./runner/sessions/compact-session.js";
export { findSessions, findWorkspaceSessions } from "./runner/sessions/find-sessions.js";
export { inspectSession } from "./runner/sessions/inspect-session.js";
export { renameSessions, setSessionStatus, tagSessions } from "./runner/sessions/label-sessions.js";
export { resetSession } from "./runner/sessions/reset-session.js";
export { stopSession } from "./runner/sessions/stop-session.js";
export { switchSession } from "./runner/sessions/switch-session.js";
export { totalUsage } from "./runner/sessions/total-usage.js";
export { deleteSessions } from "./runner/sync/delete-sessions.js";
export { type SyncOptions, syncRecord } from "./runner/sync/sync-record.js";
export { takeRun } from "./runner/sync/take-run.js";
export { attachMentions } from "./runner/turn/attach-mentions.js";
export type { NewSession } from "./runner/turn/new-session.js";
// Sessions
export { type SendOptions, type SendResult, sendMessage } from "./runner/turn/send-message.js";
export type { RunControls } from "./runner/workflow/drive-run.js";
// Workflows and runs
export { listWorkflows, loadWorkflow } from "./runner/workflow/load-workflow.js";
export { deleteWorkflow, newWorkflow, setWorkflowState } from "./runner/workflow/manage-workflows.js";
export { type StartOptions, startRun } from "./runner/workflow/start-run.js";
export { cancelRun, decideGate, pauseRun, rerunNode, resumeRun } from "./runner/workflow/steer-run.js";
