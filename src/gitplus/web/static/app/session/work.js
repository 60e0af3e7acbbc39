// What a session was asked, what it decided and what it produced.
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Empty } from "app/parts.js";
import { recorded, withoutContent } from "app/recorded.js";
import { address } from "app/route.js";
import { Decision } from "app/views/work.js";

function sections({ prompts = [], decisions = [], notes = [], commits = [], pulls = [] }) {
  const commit = (id) => html`
    <p class="mono">
      ${recorded ? id : html`<a href=${address(["commits", id])}>${format.oid(id, 12)}</a>`}
    </p>
  `;
  const quoted = (text) => html`<blockquote>${text}</blockquote>`;
  return Object.entries({
    Prompts: prompts.map((one) => quoted(one.prompt)),
    Decisions: decisions.map((one) => html`<${Decision} decision=${one} />`),
    Commits: commits.map(commit),
    "Pull requests": pulls.map((pull) => html`<p>${pull}</p>`),
    Notes: notes.map(quoted),
  }).filter(([, items]) => items.length);
}

export function Work({ session }) {
  const doubted = ([title, items]) => [`${title}: not trusted, since the signer is revoked or not admitted`, items];
  const parts = [...sections(session), ...sections(session.untrusted ?? {}).map(doubted)];
  const why = withoutContent
    ? "This export leaves out prompts, decisions and notes."
    : "Prompts are stored only when you ask. `git+ session open`, `ask` and `produce` say what a session was for.";
  if (!parts.length) return html`<${Empty} icon="tasks" title="No work is described here" text=${why} />`;
  return html`
    <div class="scroll" tabindex="0" role="group" aria-label="Work">
      <div class="reading">
        ${parts.map(
          ([title, items]) => html`
            <section>
              <h2>${title}</h2>
              ${items}
            </section>
          `,
        )}
      </div>
    </div>
  `;
}
