// Keeps a reply acceptable to its provider once a finding has been taken out of it.
//
// Pi's thinkingSignature holds whatever an API wants back with the reasoning: the name of the field that it came in,
// OpenAI's whole reasoning item, OpenRouter's list of reasoning details, or a signature. Only a signature of the text
// is spoilt by an edit. Without any of the others, the API refuses the reply's calls.

export interface Block {
  type: string;
  id?: string;
  thinking?: string;
  redacted?: boolean;
  thinkingSignature?: string;
  textSignature?: string;
}

export interface Reasoned {
  api?: string;
  provider?: string;
  model?: string;
  content: Block[];
}

/** OpenAI's reasoning item, or one of OpenRouter's details. */
interface Part {
  type?: string;
  signature?: unknown;
  summary?: unknown;
  content?: unknown;
}

export const FIELD_NAME = /^reasoning(_content|_text)?$/;
/** These want their reasoning back with every call, in any format, and do not bind it to its text. */
export const WANTS_REASONING = /kimi|moonshot|deepseek/i;
/** The members of a stored item or detail that hold ciphertext, or names that the API chose. */
const NOT_PROSE = /^(type|id|format|status|field|data|signature|encrypted_content|reasoning_opaque)$/;

export const isThinking = (block: Block | undefined): boolean => block?.type === "thinking";
export const namesOf = ({ provider, model }: Reasoned): string => `${provider} ${model}`;

const isJSON = (signature: string) => signature.startsWith("{") || signature.startsWith("[");

export function isReply<T extends { role: string; content?: unknown }>(message?: T): message is T & Reasoned {
  return message?.role === "assistant" && Array.isArray(message.content);
}

/** Given a reply before and after its text was admitted, admits what it stores for replay. It changes neither. */
export function admitReasoning<T extends Reasoned>(before: T, after: T, admit: (text: string) => string): T {
  const last = before.content.findLastIndex(isThinking);
  if (last < 0) return after;
  const content = after.content.map((block, i) =>
    isThinking(block) ? admitBlock(before, block, block !== before.content[i], admit) : block,
  );
  // What follows the last reasoning is no part of what that signs.
  if (content.every((block, i) => i > last || block === before.content[i])) return after;
  return { ...after, content: isBound(before) ? content.map(unsigned) : content };
}

/** Given a request's messages before and after admission, takes out the signatures that an edit has spoilt. */
export function afterEdits<T extends { role: string }>(before: T[], after: T[]): T[] {
  const first = after.findIndex((message, i) => message !== before[i]);
  return after.map((message, i) => {
    const spoilt = i > first && isReply(message) && isBound(message);
    return spoilt ? { ...message, content: message.content.map(unsigned) } : message;
  });
}

/**
 * Whether the reply's reasoning is signed together with all that came before it, as Claude's is. It can then be sent
 * back whole and after an unchanged history, or not at all.
 */
export function isBound(reply: Reasoned): boolean {
  if (/claude/i.test(reply.model ?? "")) return true;
  if (reply.api?.startsWith("google-") || WANTS_REASONING.test(namesOf(reply))) return false;
  return reply.content.some(({ thinkingSignature: signature }) => {
    if (!signature || FIELD_NAME.test(signature)) return false;
    return !isJSON(signature) || signature.includes('"anthropic-claude-');
  });
}

/** The block keeps its place, since calls are matched by position. Pi sends none that is empty and unsigned. */
export function unsigned(block: Block): Block {
  const { thinkingSignature, redacted, ...rest } = block;
  if (thinkingSignature === undefined || FIELD_NAME.test(thinkingSignature)) return block;
  return redacted ? { ...rest, thinking: "" } : rest;
}

function admitBlock(reply: Reasoned, block: Block, edited: boolean, admit: (text: string) => string): Block {
  const signature = block.thinkingSignature;
  if (typeof signature !== "string") return block;
  if (!isJSON(signature)) {
    // Google's Interactions API signs the step, to which the text is only a summary.
    const stillValid = reply.api === "google-interactions" || WANTS_REASONING.test(namesOf(reply));
    return edited && !stillValid ? unsigned(block) : block;
  }

  let stored: Part | Part[];
  let clean = true;
  try {
    stored = JSON.parse(signature, (key, value) => {
      if (typeof value !== "string" || value === "" || NOT_PROSE.test(key)) return value;
      const admitted = admit(value);
      clean &&= admitted === value;
      return admitted;
    });
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const untouched = admit(signature) === signature && !edited;
    return untouched ? block : unsigned(block);
  }
  if (clean && !edited) return block;

  // A finding can span the parts of the text, so the admitted whole takes their place.
  const whole = edited ? block.thinking : undefined;
  const kept = Array.isArray(stored) ? editedDetails(stored, whole) : editedItem(stored, whole);
  return kept ? { ...block, thinkingSignature: JSON.stringify(kept) } : unsigned(block);
}

function editedItem(item: Part, text: string | undefined): Part | undefined {
  if (item.signature) return undefined;
  if (text === undefined) return item;
  const holdsText = (parts: unknown) => Array.isArray(parts) && parts.length > 0;
  const edited = { ...item };
  if (holdsText(item.summary)) edited.summary = [{ type: "summary_text", text }];
  if (holdsText(item.content)) edited.content = [{ type: "reasoning_text", text }];
  return edited;
}

function editedDetails(details: Part[], text: string | undefined): Part[] | undefined {
  const withoutSigned = details.filter((detail) => !detail?.signature);
  const isEncrypted = (detail: Part) => detail?.type === "reasoning.encrypted";
  const firstReadable = withoutSigned.find((detail) => !isEncrypted(detail));
  const kept = withoutSigned.flatMap((detail) => {
    if (text === undefined || isEncrypted(detail)) return [detail];
    if (detail !== firstReadable) return [];
    return [{ ...detail, [detail?.type === "reasoning.summary" ? "summary" : "text"]: text }];
  });
  return kept.length > 0 ? kept : undefined;
}
