import { isUtf8 } from "node:buffer";
import { capText } from "../../../model/capped-text.js";
import { plural } from "../../../model/plural.js";
import { type Content, html } from "../html.js";
import { codeBlock, image, languageOfPath, section } from "../labels.js";
import type { Links } from "../links.js";
import { markdown } from "../markdown.js";

const LONGEST_TEXT = 200_000;

export interface Artifact {
  name: string;
  /** Its path in the record. */
  path: string;
  /** Absent once the page has no more room. */
  bytes?: Buffer;
}

export function artifactsView(artifacts: readonly Artifact[], links: Links): Content {
  const items = artifacts.map(
    (artifact) => html`<details class="fold">
      <summary><code>${artifact.name}</code><span class="took">${artifact.bytes && sizeOf(artifact.bytes)}</span></summary>
      ${preview(artifact) || html`<p class="meta">Not shown here. The record holds it as <code>${artifact.path}</code>.</p>`}
    </details>`,
  );
  return (
    items.length > 0 &&
    section(links.id("artifacts"), "Artifacts", html`<div class="logs card">${items}</div>`)
  );
}

const sizeOf = ({ length }: Buffer) =>
  length < 1000 ? plural(length, "byte") : `${Math.round(length / 1000)} kB`;

function preview({ name, bytes }: Artifact): Content {
  if (!bytes) return false;
  const ending = languageOfPath(name).toLowerCase();
  if (/^(png|jpe?g|gif|webp)$/.test(ending))
    return image(
      { mediaType: `image/${ending.replace("jpg", "jpeg")}`, base64: bytes.toString("base64") },
      name,
    );
  if (!isUtf8(bytes) || bytes.includes(0)) return false;
  const text = capText(bytes.toString(), LONGEST_TEXT);
  return ending === "md" ? markdown(text) : codeBlock(text, ending);
}
