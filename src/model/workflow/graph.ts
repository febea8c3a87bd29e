import type { WorkflowNode } from "./workflow.js";

// Nothing here recurses: a chain may be deeper than the stack.

type Linked = Pick<WorkflowNode, "id" | "needs">;

export function dependentsById<Node extends Linked>(nodes: readonly Node[]): Map<string, Node[]> {
  const dependents = new Map<string, Node[]>(nodes.map(({ id }) => [id, []]));
  for (const node of nodes) for (const need of node.needs) dependents.get(need)?.push(node);
  return dependents;
}

/** The nodes in file order, except that each comes after its needs; or a cycle, with its first id repeated. */
export function sortByNeeds<Node extends Linked>(
  nodes: readonly Node[],
): { sorted: Node[] } | { cycle: string[] } {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const sorted = new Set<Node>();
  for (const first of nodes) {
    const path = [{ node: first, visited: 0 }];
    const onPath = new Set([first]);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const id = sorted.has(top.node) ? undefined : top.node.needs[top.visited++];
      const need = id === undefined ? undefined : byId.get(id);
      if (id === undefined) {
        sorted.add(top.node);
        onPath.delete(top.node);
        path.pop();
      } else if (need && onPath.has(need)) {
        const ids = path.map(({ node }) => node.id);
        return { cycle: [...ids.slice(ids.indexOf(id)), id] };
      } else if (need) {
        path.push({ node: need, visited: 0 });
        onPath.add(need);
      }
    }
  }
  return { sorted: [...sorted] };
}

/** Sorted nodes, grouped by the length of the longest chain of needs behind each. */
export function layersOf<Node extends Linked>(sorted: readonly Node[]): Node[][] {
  const depths = new Map<string, number>();
  const layers: Node[][] = [];
  for (const node of sorted) {
    const depth = node.needs.reduce((deepest, id) => Math.max(deepest, (depths.get(id) ?? 0) + 1), 0);
    depths.set(node.id, depth);
    layers[depth] ??= [];
    layers[depth].push(node);
  }
  return layers;
}

/** Answers "does this node wait for that one?". Asked in sorted order, each answer is usually a step or two away. */
export function upstreamTest(sorted: readonly Linked[]): (upstream: string, node: string) => boolean {
  const ranks = new Map(sorted.map(({ id }, rank) => [id, rank]));
  const followers = new Map<string, Set<string>>();
  return (upstream, node) => {
    const floor = ranks.get(upstream) ?? Infinity;
    const known = followers.get(upstream) ?? new Set([upstream]);
    followers.set(upstream, known);
    const seen = new Set([node]);
    for (const id of seen) {
      for (const need of sorted[ranks.get(id) ?? -1]?.needs ?? []) {
        if (known.has(need)) return known.add(node).size > 0;
        if ((ranks.get(need) ?? -1) > floor) seen.add(need);
      }
    }
    return false;
  };
}
