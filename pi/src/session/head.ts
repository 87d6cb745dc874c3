import { closeSync, openSync, readSync, statSync } from "node:fs";

const HEAD_BYTES = 64 << 10;

/** The start of a regular file. Throws for any other kind, which could block. */
export function head(path: string): string {
  if (!statSync(path).isFile()) throw new Error(`${path} is not a file`);
  const descriptor = openSync(path, "r");
  try {
    const buffer = Buffer.alloc(HEAD_BYTES);
    return buffer.toString("utf8", 0, readSync(descriptor, buffer));
  } finally {
    closeSync(descriptor);
  }
}
