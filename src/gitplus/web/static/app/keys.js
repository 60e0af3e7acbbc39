// Keyboard shortcuts.
import { useEffect, useRef } from "preact/hooks";
import { html } from "app/html.js";

/** `actions` maps a key, or "g" and a key, to what it does. Typing and open dialogs keep their keys. */
export function useKeys(actions) {
  const latest = useRef();
  latest.current = actions;
  useEffect(() => {
    let previous;
    function press(event) {
      const name = previous === "g" ? `g ${event.key}` : event.key;
      const owned = event.key === "Enter" ? "a, button, summary" : /^(Arrow|Home|End)/.test(name) ? ".panel" : "dialog";
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.target.closest(`input:not([type=checkbox]), select, dialog, ${owned}`)) return;
      previous = name;
      if (!latest.current[name]) return;
      event.preventDefault();
      latest.current[name]();
    }
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
}

const SHORTCUTS = [
  ["j k", "Next and previous row, as do the arrows"],
  ["Home End", "First and last row"],
  ["Enter", "Open the row"],
  ["x", "Choose a session to compare"],
  ["Esc", "Close the panel"],
  ["1 2 3", "A session’s Invocations, Context and Work"],
  ["/", "Search"],
  ["g s", "Go to sessions"],
  ["g u", "Go to usage"],
  ["g c", "Go to commits"],
  ["g f", "Go to files"],
  ["g t", "Go to tasks"],
  ["g k", "Go to concepts"],
  ["t", "Light or dark"],
  ["?", "This list"],
];

export const Shortcuts = ({ dialog }) => html`
  <dialog ref=${dialog} aria-labelledby="shortcuts">
    <h2 id="shortcuts">Keyboard</h2>
    <dl>
      ${SHORTCUTS.map(
        ([keys, does]) => html`
          <dt>
            ${keys.split(" ").map((key) => html`<kbd>${key}</kbd>`)}
          </dt>
          <dd>${does}</dd>
        `,
      )}
    </dl>
    <button class="button" onClick=${() => dialog.current.close()}>Close</button>
  </dialog>
`;
