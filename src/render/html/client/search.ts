import { plural } from "../../../model/base/text.js";
import { compileQuery, type Match, matchesIn, type Passage, termsOf } from "../../../model/session/search.js";
import type { SessionRow } from "../../../model/session/session.js";
import { type Content, html, pagePath, siteLinks } from "../parts/html.js";
import { ROWS_SHOWN, sessionTable } from "../parts/session-table.js";
import { FILTERS, partCount, rowsPath, textPath, textShardOf } from "../site/site-data.js";
import { all, isShortcut, loadData, onUpdate } from "./dom.js";
import { patchChildren } from "./patch.js";
import { localizeTimes } from "./times.js";
import { unpack } from "./transcripts.js";

const TYPING_PAUSE_MS = 120;
const SHARDS_AT_ONCE = 16;
/** Transcripts past this many characters are loaded again for each search rather than kept. */
const KEPT_TEXT = 100_000_000;
/** A session's further matches are folded. */
const MATCHES_SHOWN = 5;

interface Found {
  row: SessionRow;
  matches: Match[];
}

export function enableSearch(): void {
  const form = document.querySelector<HTMLFormElement>("form.filters");
  const [listed, found, count] = ["listed", "found", "found-count"].map((id) => document.getElementById(id));
  if (!form || !listed || !found || !count) return;
  const fields = () => all<HTMLInputElement>("[name]", form);
  let texts = new Transcripts();
  let latest = 0;
  let limit = ROWS_SHOWN;

  const show = (results: readonly Found[]) => {
    patchChildren(found, resultsView(results, limit));
    const more = found.querySelector("button");
    if (more)
      more.onclick = () => {
        limit *= 2;
        show(results);
      };
    localizeTimes(found);
    count.textContent = countOf(results);
  };

  const search = async () => {
    const attempt = ++latest;
    const query = new URLSearchParams(
      fields().flatMap(({ name, value }) => (value.trim() ? [[name, value]] : [])),
    );
    const asked = query.size > 0;
    history.replaceState(null, "", `${location.pathname}${asked ? "?" : ""}${query}${location.hash}`);
    listed.hidden = asked;
    found.hidden = !asked;
    count.classList.remove("minus");
    count.textContent = asked ? "Searching…" : "";
    if (!asked) return found.replaceChildren();
    try {
      const results = await findSessions(
        Number(form.dataset.sessions),
        query,
        texts,
        () => attempt !== latest,
      );
      if (attempt === latest) show(results);
    } catch (error) {
      if (attempt !== latest) return;
      found.replaceChildren();
      count.classList.add("minus");
      count.textContent = `The search failed: ${error instanceof Error ? error.message : error}. Run skein report again.`;
    }
  };

  let timer: ReturnType<typeof setTimeout> | undefined;
  form.addEventListener("input", () => {
    limit = ROWS_SHOWN;
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_PAUSE_MS);
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || !isShortcut(event)) return;
    event.preventDefault();
    fields()[0]?.focus();
  });
  onUpdate(() => {
    texts = new Transcripts();
    void search();
  });
  const asked = new URLSearchParams(location.search);
  for (const field of fields()) field.value = asked.get(field.name) ?? "";
  if (asked.size > 0) void search();
}

async function load(path: string) {
  // The key keeps a host's cache from answering with the data of an earlier build.
  const data = await loadData(`${path}?${document.documentElement.dataset.key}`);
  if (!data?.length) throw new Error(`${path} could not be loaded`);
  return data;
}

/** The passages of one build of the site, by shard and session. */
class Transcripts {
  readonly #kept = new Map<string, Map<string, Passage[]>>();
  #size = 0;

  async of(shard: string): Promise<Map<string, Passage[]>> {
    const known = this.#kept.get(shard);
    if (known) return known;
    const sessions = new Map<string, Passage[]>();
    for (const data of await load(textPath(shard)))
      if (data.kind === "text") sessions.set(data.id, await unpack(data.packed));
    for (const passages of sessions.values()) for (const { text } of passages) this.#size += text.length;
    if (this.#size < KEPT_TEXT) this.#kept.set(shard, sessions);
    return sessions;
  }
}

async function findSessions(
  total: number,
  asked: URLSearchParams,
  texts: Transcripts,
  isAbandoned: () => boolean,
): Promise<Found[]> {
  const parts = await Promise.all(
    Array.from({ length: partCount(total) }, (_, at) => load(rowsPath(at + 1))),
  );
  const rows = parts
    .flat()
    .flatMap((data) => (data.kind === "rows" ? data.rows : []))
    .filter((row) => [...asked].every(([name, value]) => FILTERS[name]?.(row).includes(value) ?? true))
    .sort((a, b) => (a.updated < b.updated ? 1 : -1));
  const results = rows.map((row): Found => ({ row, matches: [] }));
  const query = compileQuery(termsOf(asked.get("text") ?? ""));
  if (!query) return results;

  const shards = [...Map.groupBy(results, ({ row }) => textShardOf(row.id))];
  while (shards.length > 0 && !isAbandoned()) {
    const searches = shards.splice(0, SHARDS_AT_ONCE).map(async ([shard, members]) => {
      const passages = await texts.of(shard);
      for (const found of members)
        found.matches = matchesIn(found.row, passages.get(found.row.id) ?? [], query);
    });
    await Promise.all(searches);
  }
  const exact = ({ matches }: Found) => Number(matches[0]?.exact);
  return results.filter(({ matches }) => matches.length > 0).sort((a, b) => exact(b) - exact(a));
}

function countOf(results: readonly Found[]): string {
  const matches = results.reduce((sum, found) => sum + found.matches.length, 0);
  const sessions = plural(results.length, "session");
  if (matches === 0) return results.length === 0 ? "No match" : sessions;
  return `${matches} ${matches === 1 ? "match" : "matches"} in ${sessions}`;
}

function resultsView(results: readonly Found[], limit: number): Content {
  if (results.length === 0) return html`<p class="empty">No session matches.</p>`;
  const matchesOf = new Map(results.map(({ row, matches }) => [row.id, matches]));
  // The best match comes first, so a fork does not wait for its parent's row.
  const rows = results
    .slice(0, limit)
    .map(({ row, matches }) =>
      matches[0] && row.origin ? { ...row, origin: { kind: row.origin.kind } } : row,
    );
  const table = sessionTable(
    rows,
    siteLinks("", () => true),
    ({ id }) => {
      const links = (matchesOf.get(id) ?? []).map((match) => excerptLink(id, match));
      const more = links.splice(MATCHES_SHOWN);
      return [
        links,
        more.length > 0 &&
          html`<details class="fold"><summary>${more.length} more</summary>${more}</details>`,
      ];
    },
  );
  return [table, results.length > limit && html`<button class="more" type="button">Show more</button>`];
}

function excerptLink(id: string, { turn, entry, before, match, after }: Match): Content {
  const place = entry ?? (turn > 0 && `turn-${turn}`);
  const address = pagePath("sessions", id) + (place ? `?find=${encodeURIComponent(match)}#${place}` : "");
  return html`<a class="excerpt" href="${address}">${turn > 0 && html`<b>${entry ? "After turn" : "Turn"} ${turn}</b> `}${before}<mark>${match}</mark>${after}</a>`;
}
