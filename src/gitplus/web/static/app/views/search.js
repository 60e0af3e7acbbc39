// The search over everything that is recorded.
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Chip, Empty, Heading, Select } from "app/parts.js";
import { address, sessionAddress } from "app/route.js";
import { Feed } from "app/views/feed.js";

const KINDS = ["session", "task", "decision", "path", "tool", "model", "error", "content"];
const HINT = "It looks in prompts, notes, tasks, decisions, changed paths, tools, models and errors.";

export function Search({ params, notice }) {
  if (!params.q)
    return html`
      <div class="page">
        <${Heading} title="Search" />
        <${Empty} icon="search" title="Type in the search box" text=${HINT} />
      </div>
    `;
  return html`
    <${Feed}
      ...${{ params, notice }}
      title=${`Search for “${params.q}”`}
      below="Newest first."
      path="search"
      field="results"
      asked=${{ q: params.q, kind: params.kind }}
      item=${(hit) => html`<${Hit} hit=${hit} />`}
      empty=${html`<${Empty} icon="search" title="Nothing matches" text=${HINT} />`}
    >
      <${Select} name="kind" label="Kind" all="Any kind" choices=${KINDS} />
    <//>
  `;
}

function target({ session, kind, record, excerpt }) {
  if (!session) return address(["tasks"]);
  if (kind === "path") return sessionAddress(session, { tab: "context", file: excerpt });
  return sessionAddress(session, ["session", "decision"].includes(kind) ? { tab: "work" } : { i: record });
}

function Hit({ hit }) {
  const letters = [...hit.excerpt]; // The ranges count code points.
  const cuts = [0, ...hit.matches.flat(), letters.length];
  const pieces = cuts.slice(1).map((end, index) => letters.slice(cuts[index], end).join(""));
  return html`
    <span class="lead"><${Chip}>${hit.kind}<//></span>
    <div class="grow">
      <a class="question" href=${target(hit)}>
        ${pieces.map((piece, index) => (index % 2 ? html`<mark>${piece}</mark>` : piece))}
      </a>
      <div class="meta">
        <span>${hit.field}</span>
        <span class="mono">${format.sessionName(hit.session ?? hit.task)}</span>
        <span>${format.when(hit.at)}</span>
      </div>
    </div>
  `;
}
