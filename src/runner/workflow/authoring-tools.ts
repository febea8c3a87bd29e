import { noteArrival } from "../../gitstore/config/fetched-marks.js";
import { syncDesk } from "../../gitstore/desk/sync-desk.js";
import { writeDefinitions } from "../../gitstore/desk/write-definitions.js";
import { TOOLS } from "../../model/extensions/tools.js";
import { setFields, setWord } from "../../model/workflow/edit-workflow.js";
import { workflowPath } from "../../model/workflow/workflow.js";
import { problemLines } from "../../render/terminal/workflow-view.js";
import { toPlain } from "../../render/text/styled.js";
import type { BuiltInTool } from "../tools/tool.js";
import formatGuide from "./format-guide.md?text";
import {
  checkDraft,
  type LoadedWorkflow,
  listWorkflows,
  loadWorkflow,
  workflowNames,
} from "./load-workflow.js";
import { assertFreeName, SCHEMA_LINE } from "./manage-workflows.js";

const report = ({ problems }: LoadedWorkflow) => toPlain(problemLines(problems)) || "No problems.\n";

export const readWorkflows: BuiltInTool<"read-workflows"> = {
  description:
    "Without a name: the workflow format and this project's workflows. With one: its YAML and its problems.",
  async run({ name }, { project }) {
    if (name) {
      const loaded = await loadWorkflow(project, { stored: name });
      return { text: `${loaded.text}\n${report(loaded)}` };
    }
    const workflows = await listWorkflows(project, (await syncDesk(project)).view);
    const lines = workflows.map(
      ({ name, state, title, workflow }) => `- ${name} (${state}${workflow ? "" : ", invalid"}): ${title}`,
    );
    return { text: `${formatGuide}\nWorkflows:\n${lines.join("\n") || "none yet"}` };
  },
};

export const writeWorkflows: BuiltInTool<"write-workflows"> = {
  description:
    "Create a draft workflow or change one. Each field given replaces that field. `nodes` is the whole task breakdown: if valid it is saved and the workflow becomes ready. Nothing is ever run.",
  async run({ name, ...given }, { project }) {
    const { view } = await syncDesk(project);
    const names = await workflowNames(view);
    const existing = names.includes(name) ? await loadWorkflow(project, { stored: name }) : undefined;
    if (!existing) assertFreeName(name, names);
    const known = Object.keys(TOOLS["write-workflows"].parameters.properties);
    const fields = Object.fromEntries(
      known.flatMap((key) => (given[key] === undefined || given[key] === null ? [] : [[key, given[key]]])),
    );
    let text = setFields(
      existing?.text ?? `${SCHEMA_LINE}title: ${JSON.stringify(name)}\nstate: draft\n`,
      fields,
    );
    const checked = await checkDraft(project, view, name, text);
    // A workflow that worked is never replaced by one that does not.
    if (!checked.workflow && (given.nodes || existing?.workflow))
      return { text: `Nothing was saved.\n${report(checked)}`, failed: true };
    const promoted = given.nodes !== undefined && checked.state === "draft";
    if (promoted) text = setWord(text, "state", "ready");
    const path = existing?.paths[0] ?? workflowPath(name);
    noteArrival(project, path);
    await writeDefinitions(
      project,
      `${existing ? "Edit" : "Add"} the workflow ${name}`,
      new Map([[path, text]]),
    );
    const next = checked.workflow ? `The user can start it with: skein run ${name}` : "It cannot run yet.";
    return { text: `Saved ${name} (${promoted ? "ready" : checked.state}). ${next}\n${report(checked)}` };
  },
};
