// Finds the picket binary and its daemon's folder, and starts the daemon.

import { execFile } from "node:child_process";
import { accessSync, constants, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { Failure } from "../failure.ts";

const START_TIMEOUT_MS = 15_000;

/** The same steps as the binary's own, in internal/base/home. */
export function stateDir(): string {
  const { PICKET_HOME, XDG_STATE_HOME } = process.env;
  if (PICKET_HOME && !isAbsolute(PICKET_HOME)) {
    throw new Failure(`PICKET_HOME is "${PICKET_HOME}", not an absolute path`, "give the full path and start Pi again");
  }
  const base = XDG_STATE_HOME && isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), ".local", "state");
  return PICKET_HOME || join(base, "picket");
}

/** The binary that unpacked this extension, if one did and is still there; else the one on PATH. */
export function findBinary(): string | undefined {
  // A relative entry would let the project supply its own guard.
  const candidates = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return [unpackedBy(), ...candidates.map((dir) => join(dir, "picket"))].find(isExecutable);
}

export function requireBinary(): string {
  const binary = findBinary();
  if (binary) return binary;
  throw new Failure("the picket binary is not on PATH", "run `make install` in a clone of Picket");
}

function unpackedBy(): string {
  try {
    return readFileSync(new URL("../binary", import.meta.url), "utf8");
  } catch {
    return ""; // installed as an ordinary Pi package
  }
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Resolves once a daemon accepts connections. */
export function startDaemon(): Promise<void> {
  return new Promise((resolve, reject) => {
    const options = { cwd: "/", timeout: START_TIMEOUT_MS, killSignal: "SIGKILL" } as const;
    execFile(requireBinary(), ["serve", "--detach"], options, (error, _stdout, stderr) => {
      if (error) reject(failureFromStderr(stderr, `the daemon did not start (${error.signal ?? error.code})`));
      else resolve();
    });
  });
}

/** Reads an error as the binary prints it. */
export function failureFromStderr(stderr: string, otherwise: string): Failure {
  const [cause = "", hint = ""] = stderr.trim().split("\npicket: hint: ");
  return new Failure(cause.replace(/^picket: /, "") || otherwise, hint);
}
