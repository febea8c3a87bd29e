// Runs before the body is parsed. Every page is readable without it.
import { colourCode } from "./code.js";
import { enableGraphs } from "./graph.js";
import { refreshWhenRebuilt, restoreAfterRefresh } from "./live.js";
import { enableSearch } from "./search.js";
import { revealTargets } from "./targets.js";
import { applyTheme, enableThemeSwitch } from "./theme.js";
import { localizeTimes } from "./times.js";
import { enableTurns } from "./turns.js";

document.documentElement.classList.add("scripted");
applyTheme();

document.addEventListener("DOMContentLoaded", () => {
  enableThemeSwitch();
  localizeTimes(document);
  enableGraphs();
  enableSearch();
  enableTurns();
  revealTargets();
  restoreAfterRefresh();
  refreshWhenRebuilt();
  void colourCode();
});
