// The library: the operations behind the commands, and the chat. docs/library.md is its manual.
// `npm run check` names any type that a signature uses and this list lacks.

export type { MergeResult } from "./gitstore/changes/sequels.js";
export type { ScheduleFiring } from "./gitstore/config/enabled-schedules.js";
export { revokeTrust } from "./gitstore/config/trust-store.js";
export { layOutDesk } from "./gitstore/desk/reconcile-desk.js";
export type { Desk, DeskProblem } from "./gitstore/desk/sync-desk.js";
export { syncDesk } from "./gitstore/desk/sync-desk.js";
export type { Project } from "./gitstore/record/project.js";
export type { FrozenRun, StoredRun } from "./gitstore/runs/journal.js";
export type { RunObserver } from "./gitstore/runs/owned-run.js";
export { listRuns, readAttemptLog, readRun } from "./gitstore/runs/read-run.js";
export { readSession } from "./gitstore/sessions/read-session.js";
export type { WorktreeUpdate } from "./gitstore/worktrees/commits/merge-worktree.js";
export type { NewWorktree } from "./gitstore/worktrees/create-worktree.js";
export type { Unrestored } from "./gitstore/worktrees/file-edit.js";
export type { Worktree } from "./gitstore/worktrees/worktree.js";
export type { ErrorCode } from "./model/base/error-code.js";
export type { ErrorKind } from "./model/base/errors.js";
export { UserError } from "./model/base/errors.js";
export type { Notice } from "./model/base/notice.js";
export type {
  BlamedLine,
  ChangedFile,
  ChangeOverlap,
  ChangeState,
  ChangeStatus,
  MissingSource,
  OpenChange,
  WorkStatus,
  WorktreeRow,
} from "./model/changes/change-status.js";
export type { ReplayComparison, ReplayRow } from "./model/changes/replay-comparison.js";
export type { Agent } from "./model/extensions/agent.js";
export type { SandboxLevel } from "./model/extensions/sandbox-level.js";
export type { TrustItem, TrustKind } from "./model/extensions/trust.js";
export type { Price } from "./model/generated/config.js";
export type {
  AgentSwitch,
  Attachment,
  Clearing,
  Compaction,
  DelegatedTask,
  Entry,
  Image,
  Mode,
  Note,
  Position,
  ReasoningLevel,
  Replay,
  Reply,
  Reset,
  Rewind,
  RunMarker,
  SeenText,
  ShellRun,
  Snapshots,
  Steer,
  Step,
  Summary,
  ToolCall,
  ToolResult,
  Turn,
  TurnStatus,
  Usage,
} from "./model/generated/entry.js";
export type { AgentDefaults, RunHeader } from "./model/generated/run.js";
export type {
  AttemptAssigned,
  AttemptDispatched,
  AttemptEnded,
  AttemptOutcome,
  AttemptStarted,
  Decision,
  GateAsked,
  NewBudget,
  NodeAdmitted,
  NodeRefused,
  NodeRerun,
  NodeResult,
  NodeRevised,
  NodeSkipped,
  RunAmended,
  RunCancelled,
  RunEvent,
  RunPaused,
  RunReleased,
  RunResumed,
  RunTaken,
  SliceIsolated,
  Verdict,
  WorkflowCalled,
} from "./model/generated/run-event.js";
export type {
  AgentNode,
  ApprovalNode,
  Budget,
  CallNode,
  CommandNode,
  MergeNode,
  NodeJoin,
  NodeNames,
  NodeReasoning,
  NodeTemplates,
  ReviewNode,
  Revise,
  RootChoice,
  Slice,
  StoredNode,
  StoredWorkflow,
  WorkflowInput,
  WorkflowState,
} from "./model/generated/run-graph.js";
export type { DesignBranch, Merged } from "./model/generated/session.js";
export type { Source as ImportSource } from "./model/import/source-line.js";
export type { Sharing } from "./model/publish/description.js";
export type { AmendmentPlan } from "./model/run/amendment.js";
export type { ProjectStatus, StatusItem } from "./model/run/overview.js";
export type { LabelStatus, QueueStatus, WorkerEvent, WorkerStatus } from "./model/run/queue-status.js";
export type {
  Attempt,
  NodeState,
  NodeStatus,
  Objection,
  RunStatus,
  RunSummary,
  WorkUnit,
  WorkUnitStatus,
} from "./model/run/run.js";
export type { OpenGate } from "./model/run/run-queries.js";
export { openGates, outputOf } from "./model/run/run-queries.js";
export type { Run, RunState } from "./model/run/run-state.js";
export type { Redacted } from "./model/secrets/redacted.js";
export type { ChatFileSettings } from "./model/session/chat-settings.js";
export type { FileProblem } from "./model/session/chat-text.js";
export type { Origin, SessionHeader, SessionStatus, WorktreeRef } from "./model/session/entry.js";
export { answerOf, turnsOf } from "./model/session/entry.js";
export { formatEntry, formatHeader } from "./model/session/format-entry.js";
export type { EntryEvent, EntryUpdate, LiveEntry } from "./model/session/live-entry.js";
export { parseEntry, parseHeader } from "./model/session/parse-entry.js";
export type { ReplayCheck, ReplayEffort } from "./model/session/replay.js";
export type {
  ClosedState,
  Liveness,
  Session,
  SessionDetails,
  SessionFilter,
  SessionRow,
} from "./model/session/session.js";
export type { Cost, Meter, UsageGrouping, UsageRow, UsageTotals } from "./model/session/spending.js";
export type {
  CodeItem,
  Deleted,
  DeleteReport,
  Departure,
  RemainingCopy,
  SyncItem,
  SyncProblem,
  SyncReport,
} from "./model/sync/reports.js";
export type { WorkflowCheck, WorkflowSource } from "./model/workflow/check-workflow.js";
export { checkWorkflow } from "./model/workflow/check-workflow.js";
export type { FieldOf, WithoutForeignFields, WorkflowNode } from "./model/workflow/node-kinds.js";
export type { Timetable } from "./model/workflow/timetable.js";
export type { Problem, Workflow } from "./model/workflow/workflow.js";
export type { Printable, Styled } from "./render/text/styled.js";
export type { Chat } from "./runner/chat/chat.js";
export { openChat } from "./runner/chat/chat.js";
export type * from "./runner/chat/chat-events.js";
export type { ChatSettings } from "./runner/chat/chat-session.js";
export type { ChatTarget } from "./runner/chat/mentions.js";
export { attachMentions } from "./runner/chat/mentions.js";
export type {
  ChatPerson,
  ChatRequest,
  CommandLine,
  CommandLineVerb,
  SlashCall,
  SlashChoice,
  SlashCommand,
  SlashResult,
  SlashTiming,
} from "./runner/chat/slash-command.js";
export type { FoundSlash } from "./runner/chat/slash-table.js";
export type { NewAgent } from "./runner/operations/agents.js";
export { createAgent } from "./runner/operations/agents.js";
export type { Abandoned, AbandonOptions } from "./runner/operations/changes/abandon.js";
export { abandonChange, reviveChange } from "./runner/operations/changes/abandon.js";
export { blame } from "./runner/operations/changes/blame.js";
export type { CommitOptions, Committed } from "./runner/operations/changes/commit.js";
export { commitChange } from "./runner/operations/changes/commit.js";
export type { DiffOptions } from "./runner/operations/changes/diff.js";
export { diffChange } from "./runner/operations/changes/diff.js";
export type { ForkSessionOptions } from "./runner/operations/changes/fork.js";
export { forkSession } from "./runner/operations/changes/fork.js";
export { listChanges } from "./runner/operations/changes/list.js";
export type { LandOptions, MergeOptions } from "./runner/operations/changes/merge.js";
export { mergeChange } from "./runner/operations/changes/merge.js";
export type { Pruned } from "./runner/operations/changes/prune.js";
export { pruneWorktrees } from "./runner/operations/changes/prune.js";
export type { Published, PublishOptions } from "./runner/operations/changes/publish.js";
export { publishChange } from "./runner/operations/changes/publish.js";
export type { RewindOptions, Rewound } from "./runner/operations/changes/rewind.js";
export { rewindSession } from "./runner/operations/changes/rewind.js";
export { changeStatus } from "./runner/operations/changes/status.js";
export type { Updated } from "./runner/operations/changes/update.js";
export { updateChange } from "./runner/operations/changes/update.js";
export type { Removal } from "./runner/operations/changes/worktrees.js";
export { removeWorktree, worktreeRows as listWorktrees } from "./runner/operations/changes/worktrees.js";
export type { DiagnoseOptions } from "./runner/operations/doctor/diagnose.js";
export { diagnose } from "./runner/operations/doctor/diagnose.js";
export type { Finding } from "./runner/operations/doctor/finding.js";
export type {
  ImportOptions,
  ImportResult,
  Outcome as ImportOutcome,
  Report as ImportReport,
} from "./runner/operations/import/import-transcripts.js";
export { importTranscripts } from "./runner/operations/import/import-transcripts.js";
export {
  listMcpServers,
  loginToMcpServer,
  logoutOfMcpServer,
  type McpLoginOptions,
  type McpServerListing,
} from "./runner/operations/mcp.js";
export type { FindModelsOptions } from "./runner/operations/models.js";
export { findModels } from "./runner/operations/models.js";
export type { ProjectOptions } from "./runner/operations/open.js";
export { openProject } from "./runner/operations/open.js";
export { describeQueue, runWorker, type WorkerOptions } from "./runner/operations/queue.js";
export type { BuiltSite, SiteOptions } from "./runner/operations/reports/build-site.js";
export { buildSite } from "./runner/operations/reports/build-site.js";
export { renderReport } from "./runner/operations/reports/render-report.js";
export { gateDiff } from "./runner/operations/runs/read-runs.js";
export type { GateDecision, RerunOptions, ResumeOptions } from "./runner/operations/runs/steer-run.js";
export { cancelRun, decideGate, pauseRun, rerunNode, resumeRun } from "./runner/operations/runs/steer-run.js";
export type { TakeOptions } from "./runner/operations/runs/take-run.js";
export { takeRun } from "./runner/operations/runs/take-run.js";
export { planUpdate, type UpdateOptions } from "./runner/operations/runs/update-run.js";
export type { ScheduleRow } from "./runner/operations/schedules/schedules.js";
export { disableSchedule, enableSchedule, listSchedules } from "./runner/operations/schedules/schedules.js";
export type { Fired, TickOptions } from "./runner/operations/schedules/tick.js";
export { tickSchedules } from "./runner/operations/schedules/tick.js";
export type { AnnotationDraft, Review } from "./runner/operations/sessions/annotate.js";
export { openAnnotationDraft } from "./runner/operations/sessions/annotate.js";
export { forkReadOnly, type ReadOnlyForkOptions } from "./runner/operations/sessions/ask.js";
export type { AttachOptions } from "./runner/operations/sessions/attach.js";
export { attachSession } from "./runner/operations/sessions/attach.js";
export { answerQuestion, stopSession } from "./runner/operations/sessions/control.js";
export type { Compacted } from "./runner/operations/sessions/conversation.js";
export { compactSession, resetSession, switchSession } from "./runner/operations/sessions/conversation.js";
export type { WorkspaceRow } from "./runner/operations/sessions/find.js";
export { findSessions, findWorkspaceSessions, inspectSession } from "./runner/operations/sessions/find.js";
export { renameSessions, setSessionStatus, tagSessions } from "./runner/operations/sessions/label.js";
export { planAcceptance } from "./runner/operations/sessions/plan.js";
export type { ReplayOptions } from "./runner/operations/sessions/replay.js";
export { replaySessions } from "./runner/operations/sessions/replay.js";
export type { SearchHit } from "./runner/operations/sessions/search.js";
export { searchSessions } from "./runner/operations/sessions/search.js";
export type { SendOptions, SendResult } from "./runner/operations/sessions/send.js";
export { sendMessage } from "./runner/operations/sessions/send.js";
export { steerSession } from "./runner/operations/sessions/steer.js";
export { totalUsage } from "./runner/operations/sessions/usage.js";
export { projectStatus, workspaceStatus } from "./runner/operations/status/read-status.js";
export type { DeleteOptions } from "./runner/operations/sync/delete-sessions.js";
export { deleteSessions } from "./runner/operations/sync/delete-sessions.js";
export type { SharingChoices, SyncOptions } from "./runner/operations/sync/sync-record.js";
export { syncRecord } from "./runner/operations/sync/sync-record.js";
export { grantTrust, pendingTrust } from "./runner/operations/trust.js";
export type { ListedModel } from "./runner/providers/resolve-model.js";
export { listModels } from "./runner/providers/resolve-model.js";
export type {
  EntryControls,
  SteeringMessage,
  SteeringSource,
  TurnOptions,
} from "./runner/turn/active-turn.js";
export type { MessageOptions } from "./runner/turn/add-message.js";
export type { AgentListing } from "./runner/turn/agents/load-agent.js";
export { listAgents } from "./runner/turn/agents/load-agent.js";
export type { PermissionAnswer } from "./runner/turn/ask-permission.js";
export type { Furnishing } from "./runner/turn/new-worktree.js";
export { newWorktree } from "./runner/turn/new-worktree.js";
export type { NewSession } from "./runner/turn/open-session.js";
export type { EntryOutcome } from "./runner/turn/record-entry.js";
export { openChatFile } from "./runner/watch/chat-document.js";
export type { SiteBuilder } from "./runner/watch/site-builder.js";
export type { WatchEvent } from "./runner/watch/watch-context.js";
export type { WatchOptions } from "./runner/watch/watch-desk.js";
export { watchDesk } from "./runner/watch/watch-desk.js";
export type { RunControls } from "./runner/workflow/drive-run.js";
export type { LoadedWorkflow, WorkflowTarget } from "./runner/workflow/load-workflow.js";
export { listWorkflows, loadWorkflow } from "./runner/workflow/load-workflow.js";
export { deleteWorkflow, newWorkflow, setWorkflowState } from "./runner/workflow/manage-workflows.js";
export type { RootOptions, StartOptions } from "./runner/workflow/start-run.js";
export { startRun } from "./runner/workflow/start-run.js";
