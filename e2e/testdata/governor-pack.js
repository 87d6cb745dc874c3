// A pack written for pi-governor.
import { registerRules } from "./governor-client.js";
import { offerPack } from "./pack.js";

export default (pi) => offerPack(pi, registerRules);
