export const chain = (length) =>
  Array.from({ length }, (_, at) => ({ id: `n${at}`, needs: at > 0 ? [`n${at - 1}`] : [] }));

export function layers(depth, random) {
  return Array.from({ length: depth * 10 }, (_, at) => {
    const [above, first] = [at - (at % 10) - 10, random.below(10)];
    return {
      id: `n${at}`,
      needs:
        above < 0 ? [] : [first, (first + 1 + random.below(9)) % 10].map((column) => `n${above + column}`),
    };
  });
}

export const asYaml = (nodes, work) =>
  `worktree: current\npolicy: { concurrency: 4 }\nnodes:\n${nodes.map(({ id, needs }) => `  ${id}:\n    needs: [${needs.join(", ")}]\n    ${work}\n`).join("")}`;

export const asMakefile = (nodes) =>
  `all: ${nodes.map(({ id }) => id).join(" ")}\n${nodes.map(({ id, needs }) => `${id}: ${needs.join(" ")}\n\t@true;\n`).join("")}`;
