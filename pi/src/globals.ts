/** A value that every copy of every extension in the process sees. */
export function shared<T>(name: string, create: () => T): T {
  const values = globalThis as Record<symbol, unknown>;
  values[Symbol.for(name)] ??= create();
  return values[Symbol.for(name)] as T;
}
