// Pi's types, for the files that must not import Pi. Nothing here exists at run time.
export type { AssistantMessage, AssistantMessageEvent, ToolCall } from "@earendil-works/pi-ai";
export type {
  BashOperations,
  ExtensionAPI,
  ExtensionContext,
  InputEvent,
  InputEventResult,
  ToolCallEvent,
  ToolCallEventResult,
  ToolInfo,
  ToolResultEvent,
  ToolResultEventResult,
} from "@earendil-works/pi-coding-agent";

export interface ModelName {
  api: string;
  provider: string;
  id: string;
}
