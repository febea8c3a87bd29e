import { homedir } from "node:os";
import { join } from "node:path";

/** A relative path is ignored, as the specification says: it would put configuration and trust in the checkout. */
function xdg(variable: string, fallback: string): string {
  const chosen = process.env[variable];
  return join(chosen?.startsWith("/") ? chosen : join(homedir(), fallback), "skein");
}

export const configFolder = () => xdg("XDG_CONFIG_HOME", ".config");
export const dataFolder = () => xdg("XDG_DATA_HOME", ".local/share");
export const stateFolder = () => xdg("XDG_STATE_HOME", ".local/state");
export const configFile = () => join(configFolder(), "config.yaml");

export const expandHome = (path: string) => path.replace(/^~(?=\/)/, homedir);
