// Loads the browser code. It is a file of its own so that the content security policy can forbid inline scripts.
import init, { start } from "./crewdeck.js";

await init();
start();
