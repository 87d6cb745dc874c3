// A pack written for Picket. A test copies it to a folder where "picket" is installed.
import { registerRules } from "picket/client";
import { offerPack } from "./pack.js";

const whenNoHost = ({ toolName }) => (toolName === "notify" ? undefined : { block: true });

export default (pi) => offerPack(pi, registerRules, whenNoHost);
