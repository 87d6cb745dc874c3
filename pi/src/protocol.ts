// The daemon's side of each of these is in docs/protocol.md.

export const PROTOCOL = 1;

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
}

export interface Brief {
  footer: string;
  warnings?: string[];
}

export interface PackFunction {
  pack: string;
  rule: number;
  name: "when" | "preview";
  args: Record<string, unknown>;
}
