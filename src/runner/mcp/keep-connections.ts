const IDLE_MS = 15 * 60_000;

interface Kept {
  connection: { close(): void };
  users: number;
  idle?: NodeJS.Timeout;
}

const pool = new Map<string, Kept>();
let keepers = 0;

/** Keeps MCP servers running between turns, until the returned function is called. For long-lived programs. */
export function keepMcpConnections(): () => void {
  keepers++;
  let kept = true;
  return () => {
    if (kept) keepers--;
    kept = false;
    if (keepers === 0) for (const [key, { users }] of pool) if (users === 0) close(key);
  };
}

/** The connection with this key, shared by all turns that overlap. */
export function borrow<Connection extends Kept["connection"]>(
  key: string,
  create: () => Connection,
): { connection: Connection; release(): void } {
  const kept = pool.get(key) ?? { connection: create(), users: 0 };
  pool.set(key, kept);
  kept.users++;
  clearTimeout(kept.idle);
  return {
    connection: kept.connection as Connection,
    release() {
      if (--kept.users > 0) return;
      if (keepers === 0) close(key);
      else kept.idle = setTimeout(() => close(key), IDLE_MS).unref();
    },
  };
}

function close(key: string): void {
  clearTimeout(pool.get(key)?.idle);
  pool.get(key)?.connection.close();
  pool.delete(key);
}
