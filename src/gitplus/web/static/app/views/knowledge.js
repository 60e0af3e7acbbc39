// Concepts with their freshness, and memory.
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Chip, Empty, SessionLink, Status } from "app/parts.js";
import { address } from "app/route.js";
import { Feed } from "app/views/feed.js";

const STANDINGS = { current: "good", unknown: "unsure", stale: "warn", invalid: "bad" };
const STATES = { unchanged: "good", verified: "good", unknown: "unsure" };

export const Concepts = ({ params }) => html`
  <${Feed}
    params=${params}
    title="Concepts"
    below="What the repository knows, checked against the files that it rests on."
    path="concepts"
    item=${(concept) => html`<${Concept} concept=${concept} />`}
    empty=${html`
      <${Empty} icon="concepts" title="No Concept yet" text="Start one with \`git+ knowledge new NAME\`." />
    `}
  />
`;

function Concept({ concept }) {
  const reasons = [...concept.errors, ...concept.stale, ...concept.doubts];
  const state = (name) => html`<${Status} tone=${STATES[name] ?? "warn"}>${format.words(name)}<//>`;
  const file = (path) => html`<a class="mono" href=${address(["files"], { path })}>${path}</a>`;
  return html`
    <span class="lead"><${Status} tone=${STANDINGS[concept.standing]}>${format.sentence(concept.standing)}<//></span>
    <div class="grow">
      <h2>
        ${concept.title ?? concept.id}
        ${concept.type && html`<${Chip}>${concept.type}<//>`}
        ${concept.status && concept.status !== "stable" && html`<${Chip}>${concept.status}<//>`}
      </h2>
      ${concept.description && html`<p class="text">${concept.description}</p>`}
      ${
        reasons.length > 0 && html`<p class="reason">${reasons.join("; ")}. Read it again, and bring it up to date.</p>`
      }
      <div class="meta">
        ${file(concept.path)}
        ${concept.evidence.map((one) => html`<span>rests on ${file(one.path)} ${state(one.state)}</span>`)}
        ${concept.citations.map(
          (one) => html`
            <span>
              cites
              <span class="mono">${format.oid(one.record)}</span>
              ${state(one.state)}
            </span>
          `,
        )}
        ${concept.staleAfter && html`<span>review by ${format.when(concept.staleAfter)}</span>`}
      </div>
      ${
        concept.body?.trim() &&
        html`
          <details>
            <summary>Read</summary>
            <blockquote>${concept.body.trim()}</blockquote>
          </details>
        `
      }
    </div>
  `;
}

export const Memory = ({ params, notice }) => html`
  <${Feed}
    ...${{ params, notice }}
    title="Memory"
    below="What sessions noted, with the most often noted first. These are their claims, not checked facts."
    path="memory"
    field="entries"
    item=${(entry) => html`
      <span class="lead"><${Chip}>${entry.kind}<//></span>
      <div class="grow">
        <p class="question">${entry.text}</p>
        <div class="meta">
          <span>noted by ${format.some(entry.observations, "session")}</span>
          ${entry.sources
            .slice(0, 5)
            .map((one) => html`<${SessionLink} id=${one.session} params=${{ tab: "work" }} />`)}
        </div>
      </div>
    `}
    empty=${html`
      <${Empty}
        icon="memory"
        title="Nothing has been noted yet"
        text="A session adds a note with \`git+ session produce --note\`."
      />
    `}
  />
`;
