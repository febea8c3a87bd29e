import { plural } from "../../../model/base/text.js";
import { callerOf } from "../../../model/workflow/calls.js";
import { traitsOf } from "../../../model/workflow/node-kinds.js";
import { dependentsById, type Workflow, type WorkflowNode } from "../../../model/workflow/workflow.js";
import { formatDuration } from "../../text/quantities.js";
import { asciiJson, type Content, type Html, html, type Links, separated, slug } from "../parts/html.js";
import {
  badge,
  chip,
  commandLine,
  facts,
  section,
  stateSign,
  verbatim,
  withBlanks,
} from "../parts/labels.js";
import { graphSvg, MOST_EDGES } from "./draw.js";
import { layOut } from "./layout.js";
import { foldedNodes, type Picture, type PictureNode } from "./picture.js";

export type NodeLook = Pick<PictureNode, "status" | "tally" | "remark" | "since">;

const MOST_NEIGHBOURS = 50;

/** What a run adds to its workflow's graph. */
export interface Progress {
  look(node: WorkflowNode): NodeLook;
  details(node: WorkflowNode): Content;
  message(node: WorkflowNode): string | undefined;
  /** The node to show first. */
  first?: string;
}

export const panelId = (links: Links, node: string) => links.id(`node-${slug(node)}`);

/** The graph, and beside it the chosen node. With scripts off every node is listed under it. */
export async function explorer(workflow: Workflow, links: Links, progress?: Progress): Promise<Html> {
  const { nodes } = workflow;
  if (nodes.length === 0)
    return section(links.id("graph"), "Graph", html`<p class="empty">No nodes yet.</p>`);
  const first = progress?.first ?? nodes[0]?.id;
  const picture = pictureOf(workflow, links, first, progress);
  const shown = foldedNodes(picture, new Set(picture.folded));
  const titles = new Map(picture.groups);
  const layout = await layOut(shown, [...titles.keys()]);
  const statuses = new Map(picture.nodes.map(({ id, status }) => [id, status]));
  const dependents = dependentsById(nodes);
  const slices = new Map(workflow.slices.map((slice) => [slice.id, slice]));
  const neighbours = (ids: readonly string[]) =>
    ids.length > 0 && [
      ids.slice(0, MOST_NEIGHBOURS).map((id) => {
        const status = statuses.get(id);
        return html`<a class="neighbour" href="#${panelId(links, id)}">${status && stateSign(status)}${id}</a>`;
      }),
      ids.length > MOST_NEIGHBOURS && `and ${ids.length - MOST_NEIGHBOURS} more`,
    ];
  const panels = nodes.map((node, index) => {
    const { status, tally, groups = [] } = picture.nodes[index] ?? {};
    const slice = slices.get(node.slice ?? "");
    return html`<div class="node-panel${node.id === first && " chosen"}" id="${panelId(links, node.id)}">
      <h3>${node.title ?? node.id}</h3>
      <p class="badges">${status && badge(status)}${tally && chip(tally)}${chip(node.kind)}${slice && chip(slice.title)}${node.title && html`<code class="meta">${node.id}</code>`}</p>
      ${facts({
        "Waits for": neighbours(node.needs) || "Nothing",
        Blocks: neighbours(dependents.get(node.id)?.map(({ id }) => id) ?? []) || "Nothing",
        "Sends findings to": node.revise && [
          neighbours([node.revise.node]),
          `up to ${plural(node.revise.max, "time")}`,
        ],
      })}
      ${node.message && verbatim((progress?.message(node) ?? withBlanks(node.message)).trimEnd(), "output words")}${progress?.details(node)}${definition(node)}
      ${groups.length > 0 && html`<p class="folds">${groups.map((id) => html`<button type="button" data-fold="${id}">Fold or unfold ${titles.get(id)}</button>`)}</p>`}
    </div>`;
  });
  const body = html`<div class="explorer card" data-picture="${asciiJson(picture)}">
    <div class="finder">
      <input type="search" placeholder="Find a node" aria-label="Find a node" autocomplete="off">
      ${titles.size > 0 && html`<button type="button" data-fold-all="fold">Fold all</button><button type="button" data-fold-all="unfold">Unfold all</button>`}
      <div class="found-nodes" data-own hidden></div>
    </div>
    <div class="graph" tabindex="0" role="group" aria-label="Graph; arrow keys pan, plus and minus zoom">
      ${graphSvg(picture, shown, layout)}
      <p class="far-note meta">Long arrows show only for the chosen node.</p>
      <p class="zoom">
        <button type="button" data-key="-" aria-label="Zoom out">−</button>
        <button type="button" data-key="+" aria-label="Zoom in">+</button>
        <button type="button" data-key="0">Fit</button>
      </p>
    </div>
    <div class="panels" tabindex="0" role="group" aria-label="Node details">${panels}</div>
  </div>`;
  const remarks = [
    plural(nodes.length, "node"),
    layout.edges.some(({ revision }) => revision) && "a dashed arrow sends findings back",
    layout.edges.length > MOST_EDGES && `${MOST_EDGES} of ${layout.edges.length} edges drawn`,
  ];
  return section(links.id("graph"), "Graph", body, separated(remarks));
}

export function definition(node: WorkflowNode): Content {
  const code = (text: string | undefined) => text && html`<code>${text}</code>`;
  const settings = {
    Uses: code(node.uses),
    Continues: node.continues,
    Agents: node.agents?.join(", "),
    Model: node.model,
    Thinking: node.thinking,
    If: code(node.if),
    Join: node.join !== "all" && node.join,
    "For each": code(Array.isArray(node.foreach) ? plural(node.foreach.length, "item") : node.foreach),
    Folder: code(node.folder),
    Timeout: node.timeoutMs && formatDuration(node.timeoutMs),
    Retries: node.retries,
    "Runs on": node.runsOn,
    Sandbox: node.sandbox === true ? "required" : node.sandbox,
    Approvers: node.approvers?.join(", "),
  };
  return [
    node.run && commandLine(node.run),
    [node.prompt, node.instructions].map((text) => text && verbatim(text.trimEnd(), "output words")),
    Object.values(settings).some(Boolean) && facts(settings),
  ];
}

/** Past this many nodes, groups start folded. */
const UNFOLDED = 30;

function pictureOf(
  workflow: Workflow,
  links: Links,
  first: string | undefined,
  progress?: Progress,
): Picture {
  const byId = new Map(workflow.nodes.map((node) => [node.id, node]));
  // A colon is in no name, so a group's id is never a node's.
  const groupsOf = (node: WorkflowNode | undefined): string[] => {
    if (!node) return [];
    const own = [node.slice && `slice:${node.slice}`, traitsOf(node).calls && `call:${node.id}`];
    const outer = groupsOf(byId.get(callerOf(node.id) ?? ""));
    return [...new Set([...outer, ...own.flatMap((group) => group || [])])];
  };
  const nodes = workflow.nodes.map(
    (node): PictureNode => ({
      id: node.id,
      panel: panelId(links, node.id),
      name: node.title ?? node.id,
      kind: node.kind,
      needs: node.needs,
      revise: node.revise && { node: node.revise.node },
      groups: groupsOf(node),
      gate: traitsOf(node).opensGate || undefined,
      ...(progress?.look(node) ?? (node.disabled ? { status: "disabled" } : {})),
    }),
  );
  const groups: Picture["groups"] = [];
  for (const { id, title, worktree } of workflow.slices)
    groups.push([`slice:${id}`, `${title}${worktree ? " · isolated" : ""}`]);
  for (const node of workflow.nodes)
    if (traitsOf(node).calls) groups.push([`call:${node.id}`, node.title ?? node.id]);
  const open = groupsOf(byId.get(first ?? ""));
  const folded = nodes.length > UNFOLDED ? groups.map(([id]) => id).filter((id) => !open.includes(id)) : [];
  return { title: workflow.title, arrow: links.id("arrow"), nodes, groups, folded };
}
