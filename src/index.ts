export { openProject, type Project } from "./gitstore/project.js";
export { listSessions } from "./gitstore/sessions/list-sessions.js";
export { readSession } from "./gitstore/sessions/read-session.js";
export { formatEntry, formatHeader } from "./model/session/format-entry.js";
export { UserError } from "./model/user-error.js";
export { findSessions } from "./runner/sessions/find-sessions.js";
export { type SendOptions, type SendResult, sendMessage } from "./runner/turn/send-message.js";
