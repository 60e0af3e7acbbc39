// The list of sessions.
import { useState } from "preact/hooks";
import { readAhead } from "app/api.js";
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Icon } from "app/icons.js";
import { List, useList } from "app/list.js";
import { Coverage, Empty, Heading, Meter, PERIODS, Select, Trust, Unfetched, trustChoices } from "app/parts.js";
import { address, adjust, go, here, sessionAddress } from "app/route.js";

const FIRST_STEPS =
  "Run `git+ run -- claude`, or any other agent, and it appears here as it works. `git+ import` adds past sessions.";
const COVERAGES = ["complete", "unknown", "degraded"].map((level) => [level, format.sentence(level)]);

export function Sessions({ params, notice }) {
  const { q, agent, branch, since, coverage, trust, sort } = params;
  const filters = { q, agent, branch, since, coverage, trust };
  const list = useList(["sessions"], { ...filters, sort }, "sessions");
  const [picked, setPicked] = useState([]);
  const pick = ({ id }) =>
    setPicked(picked.includes(id) ? picked.filter((one) => one !== id) : [...picked.slice(-1), id]);
  const sorter = (name, text) =>
    html`<a href=${here({ sort: name })} aria-current=${(sort ?? "") === name} title="Sort by this">${text}</a>`;
  const box = (row) => html`
    <input
      type="checkbox"
      aria-label=${`Compare ${row.id}`}
      checked=${picked.includes(row.id)}
      onChange=${() => pick(row)}
    />
  `;
  const name = (row) =>
    html`<a class="cut" href=${sessionAddress(row.id)} title=${row.title}>${row.title ?? row.id}</a>`;
  const cost = ({ usage }) => html`
    <${Meter} parts=${[[usage.costUsd / list.data.dearest, "cached"]]} />
    <span>${format.cost(usage)}</span>
  `;
  const columns = [
    ["pick", html`<span class="unseen">Compare</span>`, box],
    ["what title", "Session", name],
    ["word optional", "Agent", (row) => html`<span class="cut">${row.agent ?? "–"}</span>`],
    [
      "word spare muted",
      "Branch",
      (row) => html`<span class="cut">${format.branchName(row.branches?.[0] ?? "–")}</span>`,
    ],
    ["word optional muted", sorter("", "Started"), (row) => format.when(row.startedAt)],
    ["figure optional", sorter("invocations", "Invocations"), (row) => format.number(row.usage.invocations)],
    ["figure small spare", sorter("input", "Input"), (row) => format.short(row.usage.inputTokens)],
    ["figure small spare", sorter("output", "Output"), (row) => format.short(row.usage.outputTokens)],
    ["figure metered", sorter("cost", "Cost"), cost],
    ["word state optional", "Coverage", (row) => html`<${Coverage} level=${row.coverage} />`],
    ["word trust", "Trust", (row) => html`<${Trust} level=${row.trust} />`],
  ];
  const filtered = Object.values(filters).some(Boolean);
  const empty = filtered
    ? html`
        <${Empty} icon="search" title="No session matches">
          <p>
            <a href=${address(["sessions"])}>Clear the filters</a>
            ${
              q &&
              html`
                , or${" "}
                <a href=${address(["search"], { q })}>search paths, tools and notes too</a>
              `
            }.
          </p>
        <//>
      `
    : notice
      ? html`<${Empty} icon="warn" title=${notice.problem} text=${notice.remedy} />`
      : html`<${Empty} icon="sessions" title="No session has been recorded here yet" text=${FIRST_STEPS} />`;

  return html`
    <div class="page">
      <${Heading}
        title="Sessions"
        below=${list.data && `${format.some(list.total, "session")}${filtered ? " found" : ""}`}
      >
        ${
          picked.length > 0 &&
          html`
            <a class="button primary" href=${address(["compare"], { a: picked[0], b: picked[1] })}>
              <${Icon} name="compare" />
              Compare ${picked.length} of 2
            </a>
          `
        }
      <//>
      ${list.total > 0 && html`<${Unfetched} notice=${notice} />`}
      <div class="filters">
        <label class="field">
          <${Icon} name="search" />
          <input
            type="search"
            placeholder="Filter by prompt, id, agent or branch"
            aria-label="Filter sessions"
            value=${q ?? ""}
            onInput=${(event) => adjust({ q: event.target.value })}
            onKeyDown=${(event) => ["Enter", "ArrowDown"].includes(event.key) && event.target.blur()}
          />
        </label>
        <${Select} name="agent" label="Agent" all="Any agent" choices=${list.data?.agents ?? []} />
        <${Select} name="branch" label="Branch" all="Any branch" choices=${list.data?.branches ?? []} />
        <${Select} name="since" label="Period" all="Any time" choices=${PERIODS} />
        <${Select} name="coverage" label="Coverage" all="Any coverage" choices=${COVERAGES} />
        <${Select} name="trust" label="Trust" all="Any trust" choices=${trustChoices} />
      </div>
      <${List}
        ...${{ list, columns, empty }}
        name="sessions"
        label="Sessions"
        height=${36}
        open=${(row) => go(sessionAddress(row.id))}
        keys=${{ x: pick }}
        dwell=${(row) => readAhead(row.id)}
        isChosen=${(row) => picked.includes(row.id)}
      />
    </div>
  `;
}
