import { setMaxListeners } from "node:events";
import { Job, Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import type { QueueSettings } from "../../../gitstore/config/queue-settings.js";
import { git } from "../../../gitstore/git/git.js";
import type { Repository } from "../../../gitstore/git/repository.js";
import { requireCommit } from "../../../gitstore/worktrees/base-branch.js";
import { codeOf, messageOf, UserError } from "../../../model/base/errors.js";
import { parseJson } from "../../../model/base/json.js";
import { unlessAborted } from "../../../model/base/unless-aborted.js";
import { validate as isWorkerMessage, type WorkerMessage } from "../../../model/generated/worker-message.js";
import { type LabelStatus, serves, type WorkerStatus } from "../../../model/run/queue-status.js";
import { isLabel } from "../../../model/workflow/runs-on.js";
import { type OwnerMessage, QUEUE_LIMITS, TICK_MS } from "./protocol.js";

const CONNECT_MS = 10_000;

/** All clones of a project have its first commit, whatever they call their remotes, so that names it on the queue. */
export async function projectKey(repo: Repository, revision: string): Promise<string> {
  if ((await git(repo.root, ["rev-parse", "--is-shallow-repository"])) === "true")
    throw new UserError(
      "shallow-clone",
      "this clone is shallow, and workers know a project by its first commit",
      "run `git fetch --unshallow`",
    );
  const tip = await requireCommit(repo.root, revision);
  return (await git(repo.root, ["rev-list", "--first-parent", "--max-parents=0", tip, "--"])).slice(0, 16);
}

/** Where a job is. */
export interface JobPlace {
  label: string;
  id: string;
}

/** One project's part of the queue. All that skein says to Redis is here. */
export class Link {
  readonly settings: QueueSettings;
  /** How many ticks have passed since the server last answered. Ticks, unlike time, stand still while this process does. */
  silence = 0;
  readonly #prefix: string;
  /** Payloads have a connection of their own, so that a large one holds up no sign of life. */
  readonly #control: Redis;
  readonly #payloads: Redis;
  readonly #subscriber: Redis;
  readonly #queues = new Map<string, Queue>();
  readonly #sources: Worker[] = [];
  readonly #listeners = new Map<string, (message: unknown) => void>();
  readonly #closed = new AbortController();
  #timer: NodeJS.Timeout | undefined;
  #lastError: unknown;

  /** Throws `queue-unreachable` at the first refusal. From then on it reconnects by itself. */
  static async open(settings: QueueSettings, project: string, patienceMs = CONNECT_MS): Promise<Link> {
    const link = new Link(settings, project);
    const connections = [link.#control, link.#payloads, link.#subscriber];
    const timer = setTimeout(() => link.close(), patienceMs);
    try {
      await link.#guard(Promise.all(connections.map((connection) => connection.connect())));
      // Some refusals, such as that of a database's number, do not stop a connection.
      if (link.#lastError) throw link.#lastError;
      await link.#guard(link.#control.ping());
    } catch (error) {
      link.#lastError ??= codeOf(error) === "queue-unreachable" ? undefined : error;
      link.close();
      throw link.#closed.signal.reason;
    } finally {
      clearTimeout(timer);
    }
    link.#watch();
    return link;
  }

  private constructor(settings: QueueSettings, project: string) {
    this.settings = settings;
    this.#prefix = `skein:${project}`;
    setMaxListeners(0, this.#closed.signal);
    const connect = (socketTimeout?: number) =>
      new Redis({
        ...settings.server,
        socketTimeout,
        lazyConnect: true,
        maxRetriesPerRequest: null,
        // BullMQ copies this connection, and its copy outlives a close while the server is away.
        retryStrategy: () => (this.#closed.signal.aborted ? null : TICK_MS / 2),
        keepAlive: CONNECT_MS,
        disconnectTimeout: 100,
      }).on("error", (error) => {
        this.#lastError = error;
      });
    [this.#control, this.#payloads, this.#subscriber] = [connect(CONNECT_MS), connect(), connect()];
    this.#subscriber.on("message", (channel, text) => this.#listeners.get(channel)?.(parseJson(text)));
  }

  #watch(): void {
    let asking = false;
    const ask = async () => {
      asking = true;
      const answer = await this.#control.ping().catch(() => undefined);
      if (answer) [this.silence, this.#lastError] = [0, undefined];
      asking = false;
    };
    this.#timer = setInterval(() => {
      this.silence++;
      if (!asking) ask();
    }, TICK_MS);
    // Whatever broke this connection may have broken the others without their noticing.
    this.#control.on("ready", () => {
      for (const other of [this.#payloads, this.#subscriber])
        if (other.status === "ready") other.stream.destroy();
    });
  }

  /** Whatever still waits for the server then throws `queue-unreachable`. */
  close(): void {
    if (this.#closed.signal.aborted) return;
    clearInterval(this.#timer);
    this.#closed.abort(unreachable(this.settings, this.#lastError));
    for (const source of this.#sources) source.close(true).catch(() => {});
    for (const connection of [this.#control, this.#payloads, this.#subscriber]) connection.disconnect();
  }

  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  #guard<T>(work: Promise<T>): Promise<T> {
    return unlessAborted(this.#closed.signal, work);
  }

  /** Returns how to stop listening. */
  async listen(to: "run" | "job", id: string, listener: (message: unknown) => void): Promise<() => void> {
    const channel = `${this.#prefix}:${to}:${id}`;
    this.#listeners.set(channel, listener);
    await this.#guard(this.#subscriber.subscribe(channel));
    return () => {
      // A job that was added again may have come to the same worker.
      if (this.#listeners.get(channel) !== listener) return;
      this.#listeners.delete(channel);
      this.#subscriber.unsubscribe(channel).catch(() => {});
    };
  }

  /** Resolves to how many heard it, or to undefined if it could not be sent. */
  async tell(
    to: "run" | "job",
    id: string,
    message: WorkerMessage | OwnerMessage,
  ): Promise<number | undefined> {
    if (this.#control.status !== "ready") return undefined;
    return this.#control
      .publish(`${this.#prefix}:${to}:${id}`, JSON.stringify(message))
      .catch(() => undefined);
  }

  #queue(label: string): Queue {
    const options = {
      connection: this.#payloads,
      prefix: `${this.#prefix}:jobs`,
      streams: { events: { maxLen: 100 } },
    };
    const queue = this.#queues.get(label) ?? new Queue(label, options).on("error", () => {});
    this.#queues.set(label, queue);
    return queue;
  }

  /** Gives out a label's jobs when asked. It never looks for stalled ones: only the scheduler may run a node again. */
  source(label: string): Worker {
    const source = new Worker(label, null, {
      connection: this.#control,
      prefix: `${this.#prefix}:jobs`,
      lockDuration: this.settings.leaseSeconds * 1000,
      maxStalledCount: 0,
      skipStalledCheck: true,
      drainDelay: TICK_MS / 1000,
    }).on("error", () => {});
    this.#sources.push(source);
    return source;
  }

  async add(place: JobPlace, data: object): Promise<void> {
    await this.#guard(this.#queue(place.label).add("attempt", data, { jobId: place.id }));
    await this.#guard(
      Promise.all([this.keep(place), this.#control.sadd(`${this.#prefix}:labels`, place.label)]),
    );
  }

  /** Puts off the time at which a job's content expires. */
  keep({ label, id }: JobPlace): Promise<unknown> {
    return this.#guard(this.#control.pexpire(this.#queue(label).toKey(id), QUEUE_LIMITS.keptMs));
  }

  /** Undefined for a job that is gone. */
  async read({ label, id }: JobPlace): Promise<unknown> {
    return (await this.#guard(this.#queue(label).getJob(id)))?.data;
  }

  /** False for a job that is gone. A result goes here too, as BullMQ would copy a return value to its event stream. */
  async write({ label, id }: JobPlace, data: object): Promise<boolean> {
    const written = new Job(this.#queue(label), "attempt", {}, {}, id).updateData(data).then(
      () => true,
      (error) => (/Missing key/.test(messageOf(error)) ? false : Promise.reject(error)),
    );
    return this.#guard(written);
  }

  /** The ids of the jobs that no worker has taken. */
  async waiting(label: string): Promise<Set<string>> {
    return new Set(await this.#guard(this.#queue(label).getRanges(["waiting"], 0, -1)));
  }

  /** `abandoned`: a worker took it, and its lock has run out. */
  async stateOf({ label, id }: JobPlace): Promise<"waiting" | "active" | "abandoned" | "completed" | "gone"> {
    const queue = this.#queue(label);
    const ask = () => this.#guard(queue.getJobState(id));
    let state = await ask();
    if (state === "active" && !(await this.#guard(this.#control.exists(`${queue.toKey(id)}:lock`)))) {
      // Completing a job removes its lock too.
      state = await ask();
      if (state === "active") return "abandoned";
    }
    return state === "waiting" || state === "active" || state === "completed" ? state : "gone";
  }

  /** Removes a job in any state. Its worker can then neither renew the lock nor hand in a result. */
  async remove({ label, id }: JobPlace): Promise<void> {
    const queue = this.#queue(label);
    while (!(await this.#guard(queue.remove(id))))
      await this.#guard(this.#control.del(`${queue.toKey(id)}:lock`));
  }

  /** Lasts for a lease. Without a status, the worker has left. */
  async announce(id: string, status?: WorkerStatus): Promise<void> {
    const [key, all] = [`${this.#prefix}:worker:${id}`, `${this.#prefix}:workers`];
    const text = JSON.stringify({ kind: "presence", ...status });
    const commands = this.#control.multi();
    if (status) commands.set(key, text, "EX", this.settings.leaseSeconds).sadd(all, id);
    else commands.del(key).srem(all, id);
    await this.#guard(commands.exec());
  }

  async workers(): Promise<WorkerStatus[]> {
    const all = `${this.#prefix}:workers`;
    const ids = await this.#guard(this.#control.smembers(all));
    if (ids.length === 0) return [];
    const texts = await this.#guard(this.#control.mget(ids.map((id) => `${this.#prefix}:worker:${id}`)));
    const gone = ids.filter((_id, index) => !texts[index]);
    if (gone.length > 0) await this.#guard(this.#control.srem(all, gone));
    const workers = texts.flatMap((text) => {
      const message = parseJson(text ?? "");
      if (!isWorkerMessage(message) || message.kind !== "presence") return [];
      const { kind: _kind, ...status } = message;
      return status;
    });
    return workers.sort((a, b) => a.name.localeCompare(b.name));
  }

  /** Those that have a job or a worker. */
  async labels(workers: readonly WorkerStatus[]): Promise<LabelStatus[]> {
    const used = await this.#guard(this.#control.smembers(`${this.#prefix}:labels`));
    const labels = [...new Set([...used, ...workers.flatMap(({ labels }) => labels)])].filter(isLabel).sort();
    const rows = labels.map(async (label) => {
      const { waiting = 0, active = 0 } = await this.#queue(label).getJobCounts("waiting", "active");
      return { label, waiting, active, workers: workers.filter((worker) => serves(worker, label)).length };
    });
    return (await this.#guard(Promise.all(rows))).filter((row) => row.waiting + row.active + row.workers > 0);
  }
}

const HINTS: [RegExp, string][] = [
  [/NOAUTH|WRONGPASS|NOPERM|AUTH/, "check the user and password in `queue`"],
  [/certificate|SSL|TLS/i, "check that the server speaks TLS, and `ca`, `cert` and `key` under `queue`"],
];

function unreachable({ address }: QueueSettings, cause: unknown): UserError {
  const why = cause ? messageOf(cause).trim() || codeOf(cause) : "it does not answer";
  const hint = HINTS.find(([pattern]) => pattern.test(why ?? ""))?.[1];
  return new UserError(
    "queue-unreachable",
    `the queue at ${address} cannot be reached: ${why}`,
    hint ?? "start its server, or correct `queue` in config.yaml",
  );
}
