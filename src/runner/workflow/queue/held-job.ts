import type { Job } from "bullmq";
import { fieldsOf } from "../../../model/base/json.js";
import { unlessAborted } from "../../../model/base/unless-aborted.js";
import type { JobClaim, JobProgress, JobResult } from "../../../model/generated/worker-message.js";
import type { Budget } from "../../../model/workflow/workflow.js";
import type { JobPlace, Link } from "./link.js";
import { type JobGrant, type JobOrder, type OwnerMessage, TICK_MS } from "./protocol.js";

const FLUSH_MS = 100;
/** Redis drops a subscriber that falls too far behind. */
const MOST_TEXT = 500_000;

/** A job under this worker's lock: keeps the lock, and talks to the owner. */
export class HeldJob {
  readonly order: JobOrder;
  /** Stops the attempt, with the outcome as its reason. */
  readonly stopper = new AbortController();
  onBudget = (_budget: Budget) => {};
  /** Aborted, with words for why, once no result would count. */
  readonly #loss = new AbortController();
  readonly #link: Link;
  readonly #job: Job;
  readonly #ticket: string;
  readonly #place: JobPlace;
  readonly #timer: NodeJS.Timeout;
  #flushTimer: NodeJS.Timeout | undefined;
  #stopListening = () => {};
  #onAnswer: ((answer: "go" | "wait" | "drop") => void) | undefined;
  #isGranted = false;
  #isRenewing = false;
  /** Completing a job gives up its lock, which is then no loss. */
  #isHandingIn = false;
  #renewed = performance.now();
  #log = "";
  #sent = 0;
  #standing: Pick<JobProgress, "assigned" | "usage" | "asks" | "done"> = {};

  /** `ticket` is the token of the job's lock. */
  constructor(link: Link, job: Job, ticket: string) {
    this.#link = link;
    this.#job = job;
    this.#ticket = ticket;
    this.order = job.data;
    this.#place = { label: job.queueName, id: job.id ?? "" };
    this.#timer = setInterval(() => this.#tick(), TICK_MS / 2);
    this.#renew();
  }

  /** Why the job is no longer this worker's. */
  get lost(): string | undefined {
    return this.#loss.signal.reason;
  }

  #lose(why: string): void {
    this.#loss.abort(why);
    this.stopper.abort("interrupted");
  }

  #guard<T>(work: Promise<T>): Promise<T> {
    return unlessAborted(this.#loss.signal, work);
  }

  /** A worker that was frozen or cut off would otherwise run on beside the attempt that replaces its own. */
  #tick(): void {
    const { leaseSeconds } = this.order;
    if (performance.now() - this.#renewed > leaseSeconds * 1000)
      this.#lose(`the queue was not reached for ${leaseSeconds} s`);
    if (this.lost) return;
    this.#renew();
    this.#flush();
  }

  async #renew(): Promise<void> {
    if (this.#isRenewing) return;
    this.#isRenewing = true;
    const asked = performance.now();
    const renewal = this.#job.extendLock(this.#ticket, this.order.leaseSeconds * 1000);
    const isHeld = await renewal.catch(() => undefined);
    this.#isRenewing = false;
    if (isHeld) this.#renewed = asked;
    else if (isHeld === 0 && !this.#isHandingIn) this.#lose("its owner gave it up, or the queue lost it");
  }

  /** Asks the owner for leave to start. Undefined, with the job removed, if there is no owner or it says no. */
  async claim(offer: Pick<JobClaim, "worker" | "commits" | "artifacts">): Promise<JobGrant | undefined> {
    const [ticket, job] = [this.#ticket, this.#place.id];
    const listening = this.#link.listen("job", job, (message) => this.#receive(message as OwnerMessage));
    this.#stopListening = () => listening.then((stop) => stop()).catch(() => {});
    await this.#guard(listening);
    for (let unanswered = 0; unanswered < this.order.leaseSeconds && !this.stopper.signal.aborted; ) {
      const answer = await this.#guard(this.#ask({ kind: "claim", job, ticket, ...offer }));
      if (answer === "drop") break;
      unanswered = answer ? 0 : unanswered + 1;
      if (answer !== "go") continue;
      this.#isGranted = true;
      const { grant } = fieldsOf(await this.#guard(this.#link.read(this.#place)));
      if (fieldsOf(grant).ticket === ticket) return grant as JobGrant;
      break;
    }
    // An owner that still wants it adds it again.
    await this.#guard(this.#link.remove(this.#place));
    return undefined;
  }

  /** Resolves at once for `go` and `drop`, and otherwise after a tick. */
  #ask(claim: JobClaim): Promise<"go" | "wait" | "drop" | undefined> {
    return new Promise((resolve) => {
      let heard: "wait" | undefined;
      const timer = setTimeout(() => resolve(heard), TICK_MS);
      const onAnswer = (answer: "go" | "wait" | "drop") => {
        if (answer === "wait") heard = answer;
        else {
          clearTimeout(timer);
          resolve(answer);
        }
      };
      this.#onAnswer = onAnswer;
      this.#link
        .tell("run", this.order.header.id, claim)
        .then((listeners) => listeners === 0 && onAnswer("drop"));
    });
  }

  #receive(message: OwnerMessage | undefined): void {
    if (message?.kind === "stop") this.stopper.abort(message.outcome);
    else if (message?.kind === "budget") this.onBudget(message.budget);
    else if (message?.kind === "rewind") this.#sent = Math.min(this.#sent, message.from);
    else if (message?.ticket === this.#ticket) this.#onAnswer?.(message.kind);
  }

  /** Adds to what the owner is told, a moment from now. */
  report({
    text = "",
    ...standing
  }: Partial<Pick<JobProgress, "text" | "assigned" | "usage" | "asks">>): void {
    this.#log += text;
    Object.assign(this.#standing, standing);
    this.#flushTimer ??= setTimeout(() => this.#flush(), FLUSH_MS);
  }

  #flush(): Promise<unknown> | undefined {
    clearTimeout(this.#flushTimer);
    this.#flushTimer = undefined;
    if (!this.#isGranted || this.lost) return undefined;
    const from = this.#sent;
    const text = this.#log.slice(from, from + MOST_TEXT);
    this.#sent += text.length;
    const progress: JobProgress = { kind: "progress", job: this.#place.id, from, text, ...this.#standing };
    this.#standing.asks = undefined;
    return this.#link.tell("run", this.order.header.id, progress);
  }

  /** Throws unless the job is still this worker's, and now holds the result. */
  async handIn(result: JobResult): Promise<void> {
    this.#loss.signal.throwIfAborted();
    if (!(await this.#guard(this.#link.write(this.#place, result)))) throw new Error("its owner gave it up");
    this.#isHandingIn = true;
    await this.#guard(this.#job.moveToCompleted("", this.#ticket, false));
    this.#standing.done = true;
    await this.#guard(Promise.all([this.#link.keep(this.#place), this.#flush()]));
  }

  /** For a worker that cannot wait for a queue that is out of reach. */
  giveUp(): void {
    this.#lose("the worker was stopped");
  }

  release(): void {
    clearInterval(this.#timer);
    clearTimeout(this.#flushTimer);
    this.#stopListening();
  }
}
