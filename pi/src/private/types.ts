// The private parts of Pi's objects, as far as Picket uses them.

import type { Message } from "../admission/history.ts";

export interface Tool {
  name: string;
  description: string;
  parameters: unknown;
  prepareArguments?: (args: unknown) => unknown;
}

export interface Definition {
  execute(id: string, input: unknown, ...rest: unknown[]): Promise<unknown>;
  renderCall?(args: unknown, theme: unknown, context: { toolCallId: string }): object;
}

export interface AgentSession {
  sessionManager: { getCwd(): string };
  settingsManager: { getShellPath(): string | undefined; getShellCommandPrefix(): string | undefined };
  agent: { state: { tools: Tool[]; messages: Message[] } };
  refreshContext(): void;
  getToolDefinition(name: string): Definition | undefined;
  _baseToolDefinitions: Map<string, Definition>;
  _baseToolsOverride: unknown;
  _toolRegistry: Map<string, Tool>;
}
