/** An error that knows its repair. */
export class Failure extends Error {
  readonly hint: string;
  readonly code: string;

  constructor(message: string, hint: string, code = "failed") {
    super(message);
    this.hint = hint;
    this.code = code;
  }
}

/** Whether the content is at fault, so that a repair of Picket would not help. */
export function isBadInput(error: unknown): error is Failure {
  return error instanceof Failure && (error.code === "input" || error.code === "limit");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The cause, the repair and the way out, for a person. */
export function explain(error: unknown): string {
  const hint = (error instanceof Failure && error.hint) || "run `picket doctor`";
  const wayOut = "/picket off, or start Pi without Picket (`picket uninstall`)";
  return `${messageOf(error)}. To repair it: ${hint}. To work unguarded: ${wayOut}.`;
}
