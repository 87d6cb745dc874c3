// Pi's types, for the files that must not import Pi. Nothing here exists at run time.
export type {
  ExtensionAPI,
  ExtensionContext,
  ToolCallEvent,
  ToolCallEventResult,
  ToolInfo,
} from "@earendil-works/pi-coding-agent";
