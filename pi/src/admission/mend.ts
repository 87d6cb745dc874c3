// Mends the saved replies whose reasoning has lost its thinkingSignature, for which a provider refuses every request.

import {
  type Block,
  FIELD_NAME,
  isReply,
  isThinking,
  namesOf,
  type Reasoned,
  unsigned,
  WANTS_REASONING,
} from "./reasoning.ts";

interface Message {
  role: string;
  content?: unknown;
  toolCallId?: string;
}

const isBare = (block: Block) => isThinking(block) && block.thinkingSignature === undefined;

/** Whether the reply has lost some of its signatures and kept others. */
export function isPartlySigned({ content }: Reasoned): boolean {
  return content.some(isBare) && content.some((block) => block.thinkingSignature);
}

/** In place. Returns whether anything changed. */
export function mend(messages: Message[]): boolean {
  const replies = messages.filter(isReply);
  const newIds = new Map<string, string>();
  let changed = false;
  for (const reply of replies.filter(({ content }) => content.some(isBare))) {
    const before = reply.content;
    if (reply.api?.endsWith("-responses")) reply.content = before.map((block) => unpaired(block, newIds));
    if (reply.api === "openai-completions") reply.content = withFieldName(reply, replies);
    changed ||= reply.content.some((block, i) => block !== before[i]);
  }
  for (const message of messages) {
    const id = newIds.get(message.toolCallId ?? "");
    if (id) message.toolCallId = id;
  }
  return changed;
}

/** OpenAI pairs a reply's items with its reasoning by their ids, and takes them without. Pi's id is `call|item`. */
function unpaired(block: Block, newIds: Map<string, string>): Block {
  if (block.type === "toolCall" && block.id?.includes("|")) {
    const id = block.id.slice(0, block.id.indexOf("|"));
    newIds.set(block.id, id);
    return { ...block, id };
  }
  const { textSignature, ...rest } = block;
  return textSignature === undefined ? unsigned(block) : rest;
}

/** Some servers refuse a field that they do not know, so the name is not guessed for just any model. */
function withFieldName(reply: Reasoned, replies: Reasoned[]): Block[] {
  const sameModel = replies.filter((other) => namesOf(other) === namesOf(reply));
  const signatures = sameModel.flatMap(({ content }) => content.map((block) => block.thinkingSignature ?? ""));
  const usual = WANTS_REASONING.test(namesOf(reply)) ? "reasoning_content" : undefined;
  const thinkingSignature = signatures.find((signature) => FIELD_NAME.test(signature)) ?? usual;
  if (!thinkingSignature) return reply.content;
  return reply.content.map((block) => (isBare(block) ? { ...block, thinkingSignature } : block));
}
