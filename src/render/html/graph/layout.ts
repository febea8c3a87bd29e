import { layersOf } from "../../../model/workflow/graph.js";
import type { WorkflowNode } from "../../../model/workflow/workflow.js";
import { layeredLayout } from "./layered-layout.js";
import { type Layout, NODE } from "./shapes.js";

// dagre's time grows steeply with nodes and with the ranks that edges cross, and far faster with slices.
const DAGRE = { nodes: 300, crossings: 700 };
const DAGRE_WITH_SLICES = { nodes: 60, crossings: 200 };

/** Places nodes that are sorted by their needs, in a time that is bounded whatever the graph. */
export async function layOut(
  nodes: readonly WorkflowNode[],
  slices: readonly string[] = [],
): Promise<Layout> {
  const layers = layersOf(nodes);
  const depths = new Map(layers.flatMap((layer, depth) => layer.map(({ id }) => [id, depth] as const)));
  let crossings = 0;
  for (const { id, needs, revise } of nodes) {
    for (const other of revise ? [...needs, revise.node] : needs)
      crossings += (depths.get(id) ?? 0) - (depths.get(other) ?? 0);
  }
  const within = (limit: typeof DAGRE) => nodes.length <= limit.nodes && crossings <= limit.crossings;
  if (!within(DAGRE)) return layeredLayout(layers);
  const { dagreLayout } = await import("./dagre-layout.js");
  try {
    return inReadingOrder(dagreLayout(nodes, within(DAGRE_WITH_SLICES)), slices);
  } catch {
    // dagre throws on some valid graphs with clusters or parallel edges.
    return layeredLayout(layers);
  }
}

/** dagre takes no order for clusters, and often puts the last on the left. */
function inReadingOrder(layout: Layout, slices: readonly string[]): Layout {
  const [first, ...later] = slices.flatMap((slice) => layout.slices.get(slice) ?? []);
  const last = later.at(-1);
  if (!first || !last || first.x <= last.x) return layout;
  const mirror = <Shape extends { x: number }>(shape: Shape, width = 0) => ({
    ...shape,
    x: layout.width - shape.x - width,
  });
  return {
    ...layout,
    nodes: new Map(Array.from(layout.nodes, ([id, corner]) => [id, mirror(corner, NODE.width)])),
    slices: new Map(Array.from(layout.slices, ([id, box]) => [id, mirror(box, box.width)])),
    edges: layout.edges.map((edge) => ({
      ...edge,
      via: edge.via.map((point) => mirror(point)),
    })),
  };
}
