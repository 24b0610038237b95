// Loads the browser code and wakes each island. It is a file of its own so that the content
// security policy can forbid inline scripts.
import init, * as crewdeck from "./crewdeck.js";

await init();
crewdeck.hydrate();
for (const island of document.querySelectorAll("leptos-island")) {
  Reflect.get(crewdeck, island.dataset.component)(island);
}
