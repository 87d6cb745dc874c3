// What /picket says: the state, and what `picket why` and `picket log` print.

import { execFile } from "node:child_process";
import { failureFromStderr, requireBinary } from "./daemon/binary.ts";
import type { Providers } from "./egress/providers.ts";
import { explain } from "./failure.ts";
import type { Session } from "./session/session.ts";

const COMMAND_TIMEOUT_MS = 30_000;

function stateOf(session: Session): string {
  return session.on ? "Picket is on." : "Picket is OFF: nothing below is enforced until /picket on.";
}

function askDaemon(session: Session, params: object): Promise<string> {
  return session.request<string>("status", params).catch((error) => `Nothing can be judged: ${explain(error)}`);
}

/** Fits one screen. It leaves out the fixed caveats, but nothing that is off. */
export async function shortStatus(session: Session, providers: Providers): Promise<string> {
  const summary = await askDaemon(session, { short: true });
  const lines = [stateOf(session)];
  if (!session.tested) lines.push(`${session.versionNote}.`);
  if (session.subagents.failed) lines.push(`Subagents: ${session.subagents.state}`);
  for (const route of session.host.notCovered) lines.push(`Not covered in this Pi: ${route}.`);
  lines.push(summary, `Egress: ${await providers.describe(session)}`);
  lines.push("More: /picket why, /picket log, /picket undo; /picket all has every detail.");
  return lines.join("\n");
}

export async function fullStatus(session: Session, providers: Providers, rules: boolean): Promise<string> {
  const details = await askDaemon(session, { tools: session.tools(), rules });
  const gaps = session.host.notCovered.map((route) => `\n  In this Pi: ${route}.`).join("");
  const lines = [
    `${stateOf(session)} ${session.versionNote}.`,
    `Egress: ${await providers.describe(session)}`,
    `Subagents: ${session.subagents.state}`,
    `${details}${gaps}`,
  ];
  return lines.join("\n");
}

/** What the binary prints in a folder. It goes to the person, never to the model. */
export function outputOf(args: string[], cwd: string): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(requireBinary(), args, { cwd, timeout: COMMAND_TIMEOUT_MS }, (error, stdout, stderr) => {
      if (error) reject(failureFromStderr(stderr, error.message));
      else resolve(`${stdout}${stderr}`.trimEnd());
    });
  });
}
