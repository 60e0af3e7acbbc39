// A file's change, which loads when it is opened.
import { useState } from "preact/hooks";
import { useAnswer } from "app/api.js";
import { html } from "app/html.js";
import { Waiting } from "app/parts.js";

const STATES = {
  binary: "This is not a text file.",
  "too-large": "This file is too large to compare here.",
  "not-here": "Its content is not on this machine. Uncommitted work stays where it was recorded.",
};
const KINDS = { "+": "added", "-": "removed", "@": "hunk" };

export const verb = (before, after) => (before && after ? "edited" : after ? "created" : "deleted");

export function Diff({ before, after, summary, open = false }) {
  const [opened, setOpened] = useState(open);
  const { data, error } = useAnswer(opened ? ["diff"] : null, { before, after }, { live: false });
  return html`
    <details class="diff" open=${opened} onToggle=${(event) => setOpened(event.target.open)}>
      <summary>${summary}</summary>
      ${opened && (data ? html`<${Lines} ...${data} />` : html`<${Waiting} error=${error} />`)}
    </details>
  `;
}

function Lines({ state, lines, cut }) {
  if (!lines.length)
    return html`<p class="aside">${STATES[state] ?? "No line differs, except perhaps in its ending."}</p>`;
  return html`
    <div class="code" tabindex="0" role="group" aria-label="Changed lines">
      ${lines.map((line) => html`<div class=${KINDS[line[0]]}>${line}</div>`)}
    </div>
    ${cut && html`<p class="aside">The rest of this change is too long to show.</p>`}
  `;
}
