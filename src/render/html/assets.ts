import script from "./client/main.ts?browser";
import type { Assets } from "./document.js";
import style from "./styles/report.css?browser";

export const ASSETS: Assets = { style, script };
