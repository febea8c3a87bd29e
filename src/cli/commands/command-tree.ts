export interface CommandRow {
  summary: string;
  /** The file in this folder whose `commands` define it, if that is not named after the command's first word. */
  file?: string;
  verbs?: Record<string, CommandRow>;
  /** The verb meant when the next word is not one. */
  defaultVerb?: string;
  /**
   * What a chat does when this is typed while a turn runs; `queued` unless said. Stops and answers
   * run `now`, as they would be useless after the work that they are about, and so does what only reads.
   */
  duringTurn?: "now" | "queued" | "refused";
  /** It may open an editor or ask a question, for which it needs the terminal to itself. */
  asks?: true;
}

/** Every command. Its file loads only when it is used. */
export const COMMAND_TREE: CommandRow = {
  summary: "Run coding agents as conversations and workflows, with the whole record in git",
  verbs: {
    chat: { summary: "Send a message to an agent, or open the terminal chat" },
    status: { summary: "Show what waits for you, what runs, and the open change sets", duringTurn: "now" },
    session: {
      summary: "Find, read and manage sessions",
      verbs: {
        list: { file: "session-read", summary: "List sessions", duringTurn: "now" },
        show: { file: "session-read", summary: "Show a session's transcript", duringTurn: "now" },
        search: { file: "session-read", summary: "Search all transcripts", duringTurn: "now" },
        edit: { file: "session-revisit", summary: "Open a session as a chat file", asks: true },
        steer: { file: "session-steer", summary: "Send a message to a running turn", duringTurn: "now" },
        accept: { file: "session-steer", summary: "Accept a plan, and have it carried out" },
        attach: {
          summary: "Follow a running turn, and answer or steer it",
          file: "session-attach",
          asks: true,
        },
        stop: { file: "session-steer", summary: "Stop a running turn", duringTurn: "now" },
        answer: { file: "session-steer", summary: "Answer a request for permission", duringTurn: "now" },
        switch: {
          file: "session-steer",
          summary: "Change a session's agent or model",
          duringTurn: "refused",
        },
        compact: { file: "session-steer", summary: "Replace older messages with a summary" },
        reset: { file: "session-steer", summary: "End the conversation and keep the work" },
        annotate: { file: "session-revisit", summary: "Review a reply line by line", asks: true },
        ask: { file: "session-revisit", summary: "Ask a session why, in a read-only fork" },
        fork: { file: "session-revisit", summary: "Start an independent session from another" },
        rewind: {
          file: "session-revisit",
          summary: "Put files and context back to an earlier turn",
          asks: true,
        },
        replay: {
          file: "session-replay",
          summary: "Send a session's messages to another model, and compare",
        },
        files: {
          file: "session-read",
          summary: "List or read the files of a session's worktree",
          duringTurn: "now",
        },
        rename: { file: "session-label", summary: "Change the title of sessions" },
        tag: { file: "session-label", summary: "Add or remove tags" },
        end: { file: "session-label", summary: "Mark sessions as finished" },
        archive: { file: "session-label", summary: "Set sessions aside" },
        restore: { file: "session-label", summary: "Make ended or archived sessions active" },
        delete: { file: "session-label", summary: "Delete sessions", asks: true },
      },
    },
    change: {
      summary: "Inspect and land the work of a session, run or worktree",
      verbs: {
        list: { file: "change-read", summary: "List the open change sets", duringTurn: "now" },
        status: { file: "change-read", summary: "Show what a change set holds", duringTurn: "now" },
        diff: { file: "change-read", summary: "Show a change set as a patch", duringTurn: "now" },
        commit: { file: "change-land", summary: "Commit a session's files", asks: true },
        update: { file: "change-land", summary: "Bring the base branch in", asks: true },
        merge: { file: "change-land", summary: "Merge a change set into its base", asks: true },
        publish: { file: "change-land", summary: "Push the branch and open a pull request", asks: true },
        abandon: { file: "change-land", summary: "Set a change set aside, recoverably", asks: true },
      },
    },
    worktree: {
      summary: "Manage worktrees on skein branches",
      verbs: {
        list: { summary: "List worktrees", duringTurn: "now" },
        new: { summary: "Make a worktree" },
        remove: { summary: "Remove worktrees" },
        prune: { summary: "Remove the worktrees of merged and abandoned change sets" },
      },
    },
    workflow: {
      summary: "Write and check workflows",
      verbs: {
        new: { summary: "Start a workflow from a template" },
        list: { summary: "List workflows", duringTurn: "now" },
        show: { summary: "Show a workflow's graph", duringTurn: "now" },
        check: { summary: "Validate a workflow" },
        ready: { summary: "Promote a draft or restore an archived workflow" },
        archive: { summary: "Set a workflow aside" },
        delete: { summary: "Delete a workflow" },
      },
    },
    run: {
      summary: "Start, watch and steer workflow runs",
      defaultVerb: "start",
      verbs: {
        start: { file: "run-start", summary: "Run a workflow (the word start is optional)" },
        list: { file: "run-read", summary: "List runs", duringTurn: "now" },
        show: { file: "run-read", summary: "Show a run's nodes and attempts", duringTurn: "now" },
        logs: { file: "run-read", summary: "Show what a run's nodes printed", duringTurn: "now" },
        approve: { file: "run-steer", summary: "Approve a gate", duringTurn: "now" },
        reject: { file: "run-steer", summary: "Reject a gate", duringTurn: "now" },
        pause: { file: "run-steer", summary: "Start no more nodes", duringTurn: "now" },
        resume: { file: "run-steer", summary: "Carry on a paused or interrupted run" },
        cancel: { file: "run-steer", summary: "Stop a run for good", duringTurn: "now" },
        rerun: { file: "run-steer", summary: "Redo a node and all that follows it" },
      },
    },
    schedule: {
      summary: "Run workflows at set times",
      defaultVerb: "list",
      verbs: {
        list: { summary: "Show each schedule's next and last run", duringTurn: "now" },
        enable: { summary: "Let a workflow's schedule start runs in this clone" },
        disable: { summary: "Turn a schedule off", duringTurn: "now" },
        tick: { summary: "Start what is due, in all your projects" },
        install: { summary: "Print the cron or launchd entry that calls tick" },
      },
    },
    worker: { summary: "Run the nodes that this project's runs send through the queue" },
    acp: { summary: "Be an editor's agent, over the Agent Client Protocol" },
    watch: { summary: "Run chat files and check workflows as you save them" },
    report: { summary: "Write sessions and runs as static HTML" },
    sync: { summary: "Exchange the record with a git remote" },
    import: { summary: "Import transcripts from Claude Code, Codex or pi" },
    blame: { file: "change-read", summary: "Show which turn wrote each line, and why", duringTurn: "now" },
    usage: { summary: "Total tokens and cost", duringTurn: "now" },
    init: { file: "setup", summary: "Lay out the .skein folder" },
    models: { summary: "List models, with their windows and prices", duringTurn: "now" },
    doctor: { file: "setup", summary: "Check git, configuration, keys and the record" },
    trust: { file: "setup", summary: "Let this project's hooks, skills and servers run", asks: true },
    mcp: {
      summary: "List MCP servers and sign in to them",
      defaultVerb: "list",
      verbs: {
        list: { summary: "Show each server's state and tools" },
        login: { summary: "Sign in to a server with OAuth" },
        logout: { summary: "Forget a server's sign-in" },
      },
    },
    agent: {
      summary: "List and write agents",
      defaultVerb: "list",
      verbs: {
        list: { summary: "List agents" },
        show: { summary: "Show an agent" },
        new: { summary: "Write a new agent" },
      },
    },
    workspace: {
      summary: "Group projects and set their default agent",
      defaultVerb: "list",
      verbs: {
        list: { summary: "List workspaces" },
        new: { summary: "Make a workspace" },
        switch: { summary: "Choose the current workspace" },
        agent: { summary: "Set the workspace's default agent" },
        remove: { summary: "Remove a workspace, and leave its projects as they are" },
      },
    },
    completion: { summary: "Print a completion script for bash, zsh or fish" },
  },
};
