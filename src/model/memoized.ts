/** Calls `load` once for each key. */
export function memoized<T>(load: (key: string) => T): (key: string) => T {
  const loaded = new Map<string, T>();
  return (key) => loaded.get(key) ?? (loaded.set(key, load(key)).get(key) as T);
}
