// Light or dark: the system's choice, until the reader makes their own.
import { shared } from "app/html.js";
import { recorded } from "app/recorded.js";

const kept = recorded ? {} : localStorage; // A viewer of attachments may forbid storage.
const system = matchMedia("(prefers-color-scheme: dark)");
export const theme = shared();

function apply() {
  const chosen = kept.theme ?? (system.matches ? "dark" : "light");
  document.documentElement.style.colorScheme = chosen;
  theme.set(chosen);
}

export function switchTheme() {
  kept.theme = theme.get() === "dark" ? "light" : "dark";
  apply();
}

/** A colour of style/theme.css, as a canvas needs it. */
export function colour(name) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const found = getComputedStyle(probe).color;
  probe.remove();
  return found;
}

system.addEventListener("change", apply);
apply();
