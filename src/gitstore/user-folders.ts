import { homedir } from "node:os";
import { join } from "node:path";

const xdg = (variable: string, fallback: string) =>
  join(process.env[variable] || join(homedir(), fallback), "skein");

export const configFolder = () => xdg("XDG_CONFIG_HOME", ".config");
export const dataFolder = () => xdg("XDG_DATA_HOME", ".local/share");
export const stateFolder = () => xdg("XDG_STATE_HOME", ".local/state");
export const configFile = () => join(configFolder(), "config.yaml");
