import type { WorkflowNode } from "../../../model/workflow/workflow.js";
import { edgesOf, GAP, type Layout, MARGIN, NODE, type Point } from "./shapes.js";

const CELL = { width: NODE.width + GAP.across, height: NODE.height + GAP.down };

/**
 * One pass, for graphs too large for dagre. Each node goes near the middle of its needs. A wide layer
 * wraps and a long graph continues in a new column, so the whole stays about the shape of a screen.
 */
export function layeredLayout(layers: readonly WorkflowNode[][]): Layout {
  const all = layers.flat();
  const widest = layers.reduce((most, layer) => Math.max(most, layer.length), 1);
  const across = Math.min(widest, Math.max(12, Math.ceil(Math.sqrt(all.length))));
  const rowCount = layers.reduce((sum, layer) => sum + Math.ceil(layer.length / across), 0);
  const columnWidth = across * CELL.width + 2 * GAP.across;
  const columns = Math.max(1, Math.round(Math.sqrt((1.4 * rowCount * CELL.height) / columnWidth)));
  const rowsInColumn = Math.ceil(rowCount / columns);

  const nodes = new Map<string, Point>();
  const slots = new Map<string, number>();
  const middleOf = ({ needs }: WorkflowNode) =>
    needs.reduce((sum, id) => sum + (slots.get(id) ?? 0), 0) / (needs.length || 1);
  let row = 0;
  for (const layer of layers) {
    const ordered = layer
      .map((node) => ({ node, middle: middleOf(node) }))
      .sort((a, b) => a.middle - b.middle);
    for (let start = 0; start < ordered.length; start += across, row++) {
      const members = ordered.slice(start, start + across);
      for (const [index, { node }] of members.entries()) {
        const slot = index + Math.floor((across - members.length) / 2);
        slots.set(node.id, slot);
        nodes.set(node.id, {
          x: MARGIN + Math.floor(row / rowsInColumn) * columnWidth + slot * CELL.width,
          y: MARGIN + (row % rowsInColumn) * CELL.height,
        });
      }
    }
  }
  return {
    width: 2 * MARGIN + columns * columnWidth - 3 * GAP.across,
    height: 2 * MARGIN + rowsInColumn * CELL.height - GAP.down,
    nodes,
    edges: edgesOf(all).map((edge) => ({
      ...edge,
      squared: (nodes.get(edge.to)?.y ?? 0) - (nodes.get(edge.from)?.y ?? 0) !== CELL.height,
    })),
    slices: new Map(),
  };
}
