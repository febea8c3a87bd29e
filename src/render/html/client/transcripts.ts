import { type Passage, restoreLines } from "../../../model/session/search.js";
import { printable } from "../../text/styled.js";
import { textPath, textShardOf } from "../site/site-data.js";
import { all, loadData } from "./dom.js";

export async function unpack(packed: string): Promise<Passage[]> {
  const binary = atob(packed);
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
  const inflated = new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate-raw"));
  return restoreLines(await new Response(inflated).json());
}

/** Completes the long outputs that a page holds only the start of, from its session's search text. */
export async function restoreOutputs(): Promise<void> {
  const session = document.querySelector<HTMLElement>("[data-session]")?.dataset.session;
  const starts = all("pre[data-output]");
  if (!session || starts.length === 0) return;
  const shard = await loadData(`${textPath(textShardOf(session))}?${document.documentElement.dataset.key}`);
  const text = shard?.find((data) => data.kind === "text" && data.id === session);
  if (text?.kind !== "text") return;
  const passages = await unpack(text.packed);
  for (const start of starts) {
    const [passage = -1, from, to] = text.outputs[Number(start.dataset.output)] ?? [];
    const whole = passages[passage]?.text.slice(from, to);
    if (whole) start.textContent = printable(whole);
    start.removeAttribute("data-output");
  }
}
