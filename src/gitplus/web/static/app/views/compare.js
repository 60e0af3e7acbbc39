// Two sessions side by side.
import { useMemo } from "preact/hooks";
import { useAnswer } from "app/api.js";
import { Chart, highest, running } from "app/chart.js";
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Coverage, Empty, Heading, Key, Select, SessionLink, Trust, Waiting } from "app/parts.js";

const SIDES = ["input", "mark"];
const FIGURES = [
  ["Invocations", (one) => one.usage.invocations, format.number],
  ["Input tokens", (one) => one.usage.inputTokens, format.number],
  ["From cache", (one) => format.cacheShare(one.usage), format.percent],
  ["Output tokens", (one) => one.usage.outputTokens, format.number],
  ["Cost, derived", (one) => one.usage.costUsd, (_, one) => format.cost(one.usage)],
  ["First call to last", (one) => one.spanMs, format.duration],
  ["Peak input pressure", (one) => highest(one.series.pressure), format.percent],
  ["Compactions seen", (one) => one.compactions.length, format.number],
];

export function Compare({ params }) {
  const recent = useAnswer(["sessions"], { limit: 200 }).data?.sessions ?? [];
  const choices = recent.map((one) => [
    one.id,
    [format.sessionName(one.id), one.agent, one.title?.slice(0, 50)].filter(Boolean).join(" · "),
  ]);
  const [a, b] = [params.a, params.b].map((id) => useAnswer(id ? ["sessions", id, "overview"] : null));
  return html`
    <div class="page">
      <${Heading} title="Compare" below="Two sessions side by side.">
        <${Select} name="a" label="First session" all="Choose a session" choices=${choices} />
        <${Select} name="b" label="Second session" all="Choose a session" choices=${choices} />
      <//>
      ${
        !params.a || !params.b
          ? html`
              <${Empty}
                icon="compare"
                title="Choose two sessions"
                text="Use the menus above, or tick two in the list of sessions."
              />
            `
          : a.data && b.data
            ? html`<${Sides} a=${a.data} b=${b.data} />`
            : html`<${Waiting} error=${a.error ?? b.error} />`
      }
    </div>
  `;
}

function change(first, second, wording) {
  const points = wording === format.percent;
  const size = Math.round(100 * (points ? second - first : second / first - 1));
  if (first == null || second == null || !Number.isFinite(size)) return "";
  return first === second
    ? "same"
    : `${second < first ? "−" : "+"}${format.number(Math.abs(size))}${points ? " pts" : "%"}`;
}

function Sides({ a, b }) {
  const both = [a, b];
  const lines = (values) =>
    useMemo(() => both.map((one, side) => ({ tone: SIDES[side], line: true, values: values(one.series) })), both);
  const chart = (title, series, wording, tick) => html`
    <${Chart}
      ...${{ title, series, tick }}
      height=${140}
      group="compare"
      missing="Unknown in both."
      caption=${(at) => at != null && `#${at + 1} · ${series.map((one) => wording(one.values[at])).join(" and ")}`}
    />
  `;
  const row = (label, cell, difference) => html`
    <tr>
      <th scope="row">${label}</th>
      ${both.map((one) => html`<td>${cell(one)}</td>`)}
      <td class="muted">${difference}</td>
    </tr>
  `;
  const figure = ([label, value, wording]) =>
    row(label, (one) => wording(value(one), one), change(value(a), value(b), wording));
  const tools = [...new Set(both.flatMap((one) => Object.keys(one.tools)))].slice(0, 50);
  const uses = (name) => (one) => (Object.hasOwn(one.tools, name) ? one.tools[name] : undefined);
  return html`
    <div class="scroll" tabindex="0" role="group" aria-label="Comparison">
      <div class="charts two">
        ${chart(
          "Input tokens of each Invocation",
          lines((series) => series.input),
          format.short,
          format.short,
        )}
        ${chart(
          "Cost so far",
          lines((series) => running(series.cost)),
          format.dollars,
          format.shortDollars,
        )}
      </div>
      <table class="sides">
        <thead>
          <tr>
            <th>Session</th>
            ${both.map(
              (one, side) => html`
                <th>
                  <${Key} tone=${SIDES[side]}><${SessionLink} id=${one.session} /><//>
                </th>
              `,
            )}
            <th>Change</th>
          </tr>
        </thead>
        <tbody>
          ${both.some((one) => one.title) && row("Prompt", (one) => one.title ?? "–")}
          ${row("Agent", (one) => one.agentName ?? "–")}
          ${row("Models", (one) =>
            one.models.map(
              (model) => html`
                <div>
                  ${model.name}${" "}
                  <span class="muted">× ${format.number(model.usage.invocations)}</span>
                </div>
              `,
            ),
          )}
          ${row("Started", (one) => format.time(one.startedAt))} ${FIGURES.map(figure)}
          ${row("Coverage", (one) => html`<${Coverage} level=${one.coverage} />`)}
          ${row("Trust", (one) => html`<${Trust} level=${one.trust} />`)}
          ${tools.map((name) =>
            figure([
              html`
                Tool${" "}
                <span class="mono">${name}</span>
              `,
              uses(name),
              format.number,
            ]),
          )}
        </tbody>
      </table>
    </div>
  `;
}
