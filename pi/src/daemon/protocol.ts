// The daemon's side of each of these is in docs/developers/protocol.md.

export const PROTOCOL = 1;

export interface Daemon {
  request<Result>(op: string, params: object): Promise<Result>;
}

export interface Tool {
  name: string;
  namespace?: string | undefined;
  readOnly?: boolean;
  overridden?: boolean;
  unlisted?: boolean;
}

export interface Answer {
  question: string;
  choice: string;
  note?: string | undefined;
}

export interface Option {
  choice: string;
  label: string;
  withNote?: boolean;
  /** Text that the person must see and accept before this choice counts. */
  confirm?: string;
}

export interface Question {
  id: string;
  title: string;
  text: string;
  options: Option[];
  timeoutMs: number;
}

export interface Decision {
  outcome: string;
  reason?: string;
  question?: Question;
  freeze?: boolean;
  /** The arguments with their placeholders put back, if they held any. */
  input?: object;
  /** The daemon must hear of the result. */
  watch?: boolean;
  /** The only way in which the command may run. */
  confinement?: Confinement;
  /** What the person has approved, to be sent with each hand-off and connection of the command. */
  approved?: string[];
  /** How much of its host a connection may use. */
  reach?: string;
}

export interface Confinement {
  backend: string;
  /** For the supervisor, as it came. The daemon leaves it out if the call said that it holds this `id`. */
  profile?: object;
  id?: string;
}

export interface Placed {
  confinement?: Confinement | undefined;
  approved?: string[] | undefined;
  refusal?: string;
}

export interface Shown {
  text?: string;
  failed?: boolean;
  question?: Question;
}

export interface Brief {
  footer: string;
  warnings?: string[];
  /** News, which comes only once. */
  notices?: string[];
  /** Why no model request may be sent. */
  halt?: string;
  appa?: boolean;
}

export interface CallInfo {
  call: string;
  tool: Tool;
  input: unknown;
}

export interface Text {
  key?: string;
  text: string;
  partial?: boolean;
}

export interface Content {
  route: string;
  texts: Text[];
  call?: CallInfo | undefined;
  whole?: string | undefined;
  /** Only names the call in the journal. */
  about?: CallInfo | undefined;
}

export interface Admitted {
  text?: string;
  withheld?: string;
  lines?: number;
}

export interface Admission {
  texts: Admitted[];
  hold?: boolean;
  refuseImages?: boolean;
  written?: Record<string, string>;
}

export interface PackFunction {
  pack: string;
  rule: number;
  name: "when" | "preview";
  args: Record<string, unknown>;
}

export interface ProviderList {
  /** Absent while the policy is broken and has no last good version. */
  list?: { name: string; baseUrl: string; keyEnv?: string; ownKey?: boolean }[];
  /** The file does not load, and may name more than the list. */
  lastGood?: boolean;
  /** The variables that hold keys, in a file that does not load. */
  keyEnvs?: string[];
  problem?: string;
}

export interface ModelRequest {
  method: string;
  url: string;
  redact?: boolean;
}

export interface Signed {
  receipt?: string;
  /** In base64: what must be sent in place of a body that was redacted. */
  body?: string;
  reason?: string;
  /** The body of the 403 that stands for the reason. */
  refusal?: string;
  found?: { detector: string; placeholder: string }[];
  resend?: boolean;
}
