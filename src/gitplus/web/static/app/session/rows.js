// A session's Invocations in their lanes, in the order of the signed history.
import { useMemo } from "preact/hooks";
import * as format from "app/format.js";
import { html } from "app/html.js";
import { List, useList } from "app/list.js";
import { Chip, Empty, Meter } from "app/parts.js";
import { adjust } from "app/route.js";
import { described } from "app/session/operations.js";

const HEIGHT = 30;
const GAP = 14;
const SNAPSHOT = /[-@](\d{8}|\d{4}-\d\d-\d\d)$/;
const ORDINARY = /^(stop|end_turn|completed|tool.?(calls?|use)|function_call)$/i;

export function Rows({ id, session, params, chosen }) {
  const list = useList(["sessions", id, "rows"], { lane: params.lane, only: params.only }, "rows");
  const most = useMemo(() => session.series.input.reduce((a, b) => Math.max(a, b), 1), [session]);
  const filtered = Boolean(params.lane || params.only);
  const width = session.columns * GAP;
  const choose = (row) => adjust({ i: row.id, file: null });
  const input = ({ usage, operation }) =>
    !operation &&
    html`
      <${Meter}
        parts=${[
          [usage?.inputTokens / most, "input"],
          [usage?.cacheReadInputTokens / most, "cached"],
        ]}
      />
      <span>${format.number(usage?.inputTokens)}</span>
    `;
  const columns = [
    [
      "lanes",
      html`
        <span class="unseen">Lane</span>
        <svg width=${width} height="1" aria-hidden="true" />
      `,
      (row) => html`<${Lanes} row=${row} width=${width} alone=${filtered} />`,
    ],
    ["count muted", "#", (row) => row.number],
    ["what", "Invocation", (row) => html`<${What} row=${row} named=${session.lanes.length > 1} />`],
    ["figure metered", "Input", input],
    ["figure optional", "Output", (row) => !row.operation && format.number(row.usage?.outputTokens)],
    ["figure optional", "Cost", (row) => !row.operation && format.dollars(row.cost)],
    ["figure spare muted", "Time", (row) => latency(row.operation?.timing?.latencyMs ?? row.latencyMs)],
  ];
  const empty = filtered
    ? html`<${Empty} title="No row matches" text="Choose “All rows” or “All lanes” to see the rest." />`
    : html`
        <${Empty}
          title="No model call was captured"
          text="Rows appear as the agent works. If none does, \`git+ doctor\` says why."
        />
      `;
  return html`
    <${List}
      ...${{ list, columns, empty }}
      name="invocations"
      label="Invocations"
      height=${HEIGHT}
      open=${choose}
      move=${choose}
      isChosen=${(row) => row.id === chosen?.id}
      rowClass=${(row) => row.operation?.type}
      reveal=${filtered ? undefined : chosen?.index}
      follow
    />
  `;
}

const latency = (ms) => ms > 0 && format.duration(ms);

function Lanes({ row, width, alone }) {
  const x = (column) => column * GAP + GAP / 2;
  const [middle, own] = [HEIGHT / 2, x(row.column)];
  const line = (column, path) => !alone && html`<path class=${`lane-${column}`} d=${path} />`;
  return html`
    <svg width=${width} height=${HEIGHT} role="img" aria-label=${`Lane ${row.lane}`}>
      ${row.above.map((column) => line(column, `M${x(column)} 0V${middle}`))}
      ${row.below.map((column) => line(column, `M${x(column)} ${middle}V${HEIGHT}`))}
      ${row.fork != null && line(row.column, `M${x(row.fork)} 0Q${x(row.fork)} ${middle} ${own} ${middle}`)}
      <circle
        class=${`lane-${row.column} ${row.operation ? "hollow" : ""}`}
        cx=${own}
        cy=${middle}
        r=${row.operation ? 2.75 : 3.25}
      />
    </svg>
  `;
}

const few = ({ first, count }) => first.split("/").pop() + (count > 1 ? ` +${count - 1}` : "");

function What({ row, named }) {
  const lane = named && html`<span class=${`lane-name cut lane-${row.column}`} title=${row.lane}>${row.lane}</span>`;
  if (row.operation) {
    const { name, details, error } = described(row.operation);
    return html`
      ${lane}${row.operation.tool ? html`<${Chip} tone="tool">${name}<//>` : html`<span class="event">${name}</span>`}
      ${error && html`<${Chip} tone="bad">${error}<//>`}
      <span class="muted cut">${details}</span>
    `;
  }
  return html`
    ${lane}
    <span class="model cut" title=${row.model}>
      ${row.model?.replace(SNAPSHOT, "") ?? (row.unanswered ? "The call never reported" : "Unknown model")}
    </span>
    ${
      row.entered &&
      html`
        <span class="entered cut" title=${`${row.entered.first} entered the context`}>
          saw ${few(row.entered)}
        </span>
      `
    }
    ${row.trust && html`<${Chip} tone="warn">${format.words(row.trust)}<//>`}
    ${row.aggregate && html`<${Chip} tone="warn">an agent’s totals<//>`}
    ${row.error && html`<${Chip} tone="bad">${row.error}<//>`}
    ${row.attempts > 1 && html`<${Chip}>${row.attempts} attempts<//>`}
    ${row.finish?.map((reason) => !ORDINARY.test(reason) && html`<${Chip} title="Finish reason">${reason}<//>`)}
    ${format.nearLimit(row.pressure) && html`<${Chip} tone="warn">${format.percent(row.pressure)} of limit<//>`}
    ${row.tools.map(
      (tool) => html`<${Chip} tone=${tool.failed ? "tool bad" : "tool"} icon=${tool.failed && "bad"}>${tool.name}<//>`,
    )}
    ${row.moreTools && html`<span class="muted">+${row.moreTools}</span>`}
    ${row.edits && html`<${Chip} tone="info" icon="edit" title=${row.edits.first}>${few(row.edits)}<//>`}
    ${
      row.left &&
      html`
        <${Chip} tone="warn" title=${`${few(row.left)} left the context`}>
          ${format.some(row.left.count, "file")} left
        <//>
      `
    }
  `;
}
