import { configFile } from "../../gitstore/user-folders.js";
import { UserError } from "../../model/user-error.js";
import { findProgram } from "./find-program.js";
import { AGENT_PRESETS, PRESETS } from "./presets.js";

/** Says how to get a model, starting with the outside agents that are on this machine already. */
export function noModelError(): UserError {
  const installed = Object.entries(AGENT_PRESETS).flatMap(([name, { acp, product, install }]) => {
    if (findProgram(acp[0] ?? "")) return `${name} is installed: add \`--model ${name}\` to use it`;
    return product && findProgram(product)
      ? `${product} is installed: run \`npm install -g ${install}\`, then add \`--model ${name}\` to use it`
      : [];
  });
  const keys = Object.values(PRESETS).flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []);
  const ways = [
    ...installed,
    `export one of ${keys.join(", ")}`,
    `name a local model, as in \`--model ollama/NAME\`, or set \`model\` in ${configFile()}`,
  ];
  return new UserError("no-model", "no model is set up, and no provider's key is set", ways.join("\n  or "));
}
