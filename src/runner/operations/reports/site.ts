import { createHash } from "node:crypto";
import { version } from "../../../../package.json";
import { defaultSiteFolder, SiteFolder } from "../../../gitstore/desk/site-folder.js";
import { projectName } from "../../../gitstore/git/repository.js";
import type { Project } from "../../../gitstore/record/project.js";
import { messageOf } from "../../../model/base/errors.js";
import { ASSETS } from "../../../render/html/assets.js";
import { type Page, siteDocument } from "../../../render/html/parts/document.js";
import {
  type Content,
  html,
  type Links,
  type PageKind,
  rootOf,
  siteLinks,
} from "../../../render/html/parts/html.js";
import { notice } from "../../../render/html/parts/labels.js";
import { listPage, listPath, partCount, ROWS_IN_A_PART } from "../../../render/html/site/site-data.js";
import { ReportDiffs } from "./report-diffs.js";

/** Enough to keep git's reads overlapping, and few enough to bound memory. */
const FILES_AT_ONCE = 32;

export const digest = (value: unknown) =>
  createHash("sha1")
    .update(typeof value === "string" ? value : JSON.stringify(value))
    .digest("base64url");

/** A site being rebuilt: the parts name the files they want, and only outdated ones are made. */
export class Site {
  readonly project: Project;
  readonly folder: SiteFolder;
  readonly name: string;
  readonly isDefault: boolean;
  readonly diffs: ReportDiffs;
  /** The pages that links may lead to. */
  readonly pages: Record<PageKind, Set<string>> = {
    sessions: new Set(),
    runs: new Set(),
    workflows: new Set(),
  };
  /** The paths of the pages that show running work. */
  readonly livePaths: string[] = [];
  readonly #outdated: (() => Promise<void>)[] = [];

  constructor(project: Project, path: string, watched?: boolean) {
    this.project = project;
    this.diffs = new ReportDiffs(project, watched);
    this.name = projectName(project.repo);
    this.isDefault = path === defaultSiteFolder(project.repo);
    this.folder = new SiteFolder(path, digest([version, this.name, ASSETS]), { isPrivate: this.isDefault });
  }

  links(path: string): Links {
    return siteLinks(rootOf(path), (kind, name) => this.pages[kind].has(name));
  }

  file(path: string, key: string, content: () => string | Promise<string>): void {
    if (this.folder.wants(path, key))
      this.#outdated.push(async () => this.folder.write(path, await content()));
  }

  /** A page that cannot be made says why, and holds up no other. */
  page(path: string, key: string, live: boolean, render: (links: Links) => Page | Promise<Page>): void {
    if (live) this.livePaths.push(path);
    this.file(path, key, async () => {
      const place = { project: this.name, path, key, live };
      try {
        return siteDocument(await render(this.links(path)), place);
      } catch (error) {
        this.project.warn(`${path} could not be made: ${messageOf(error)}`);
        this.folder.wants(path, "failed");
        const body = html`<header class="head"><h1>This page could not be made</h1>${notice("failed", messageOf(error))}</header>`;
        return siteDocument({ title: "Unreadable", body, places: [] }, place);
      }
    });
  }

  /** The pages of a full list, from items in order of age. Returns each page's items and key. */
  list<Item extends { key: string }>(
    listed: "sessions" | "runs",
    items: readonly Item[],
    render: (items: Item[], links: Links) => Content,
  ) {
    const count = partCount(items.length);
    return Array.from({ length: count }, (_, at) => {
      const part = items.slice(at * ROWS_IN_A_PART, (at + 1) * ROWS_IN_A_PART).reverse();
      const key = digest(`${count} ${part.map((item) => item.key)}`);
      this.page(listPath(listed, at + 1), key, false, (links) =>
        listPage(listed, at + 1, items.length, render(part, links)),
      );
      return { items: part, key };
    });
  }

  /** Writes the outdated files that were named since the last call. */
  async write(): Promise<void> {
    const { length } = this.#outdated;
    try {
      // In waves, so that their reads go to git together and what they hold is let go.
      for (let done = 0; done < length; done += FILES_AT_ONCE) {
        this.project.progress(`Writing the site: ${done} of ${length} files`);
        const wave = this.#outdated.splice(0, FILES_AT_ONCE).map((write) => write());
        for (const outcome of await Promise.allSettled(wave))
          if (outcome.status === "rejected") throw outcome.reason;
      }
    } finally {
      this.project.progress();
    }
  }
}
