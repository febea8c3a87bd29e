import { all, withStorage } from "./dom.js";

const KEY = "skein-theme";
const { dataset } = document.documentElement;

export function applyTheme(): void {
  const chosen = withStorage(() => localStorage.getItem(KEY));
  if (chosen) dataset.theme = chosen;
}

export function enableThemeSwitch(): void {
  for (const button of all("button.theme")) {
    button.addEventListener("click", () => {
      const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
      const next = (dataset.theme ?? system) === "dark" ? "light" : "dark";
      dataset.theme = next;
      // Choosing the system's own theme goes back to following it.
      withStorage(() => (next === system ? localStorage.removeItem(KEY) : localStorage.setItem(KEY, next)));
    });
  }
}
