import { existsSync } from "node:fs";
import type { SyncReport } from "../../model/sync/sync-report.js";
import type { Unit } from "../../model/sync/unit.js";
import { Claim } from "../live/claim.js";
import type { Project } from "../project.js";
import type { RecordView } from "../record/record-view.js";
import type { Base } from "./agreement.js";
import type { Changes } from "./copy-changes.js";
import type { FetchedRecord } from "./fetched-record.js";
import type { Agreement } from "./sync-state.js";

/** One attempt to bring the remote's record into this one: the three sides, and what has been decided. */
export class Merge {
  readonly project: Project;
  readonly local: RecordView;
  readonly fetched: FetchedRecord;
  readonly base: Base;
  /** Grows by what arrives. */
  readonly shared: Set<string>;
  isPreview = false;

  readonly changes: Changes = { made: [], copies: [] };
  readonly report: Pick<SyncReport, "pulled" | "forks" | "warnings"> = {
    pulled: [],
    forks: [],
    warnings: [],
  };
  readonly standIns: Agreement["standIns"] = {};
  /** Text with conflict markers, by the definition's path. */
  readonly conflicts: Record<string, string> = {};
  /** Units that were not merged, and so must not be pushed. */
  readonly deferred = new Set<string>();
  /** Units whose content may be in this clone although they are purged. */
  readonly toPurge: Unit[] = [];
  readonly #claims: Claim<unknown>[] = [];

  constructor(
    project: Project,
    local: RecordView,
    fetched: FetchedRecord,
    base: Base,
    shared: Iterable<string>,
  ) {
    this.project = project;
    this.local = local;
    this.fetched = fetched;
    this.base = base;
    this.shared = new Set(shared);
  }

  /** Whether the unit is idle. It then stays so until `release`; a busy one waits for the next sync. */
  async claim({ collection, id }: Unit): Promise<boolean> {
    const claim = await Claim.take(this.project.repo, collection, id);
    if (claim) this.#claims.push(claim);
    if (claim && !existsSync(claim.journalPath)) return true;
    this.deferred.add(id);
    this.report.warnings.push(`${id} is at work here, so its changes from the remote wait for the next sync`);
    return false;
  }

  release(): void {
    for (const claim of this.#claims) claim.release();
  }
}
