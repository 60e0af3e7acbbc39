// Usage over time, by model, agent or branch.
import { useMemo } from "preact/hooks";
import { useAnswer } from "app/api.js";
import { Chart } from "app/chart.js";
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Empty, Heading, Key, Meter, Notice, PERIODS, Select, Stat, Switch, Waiting } from "app/parts.js";
import { address } from "app/route.js";

const COLOURS = 6;
const MAX_PERIODS = 5000;
const SPLITS = ["model", "agent", "branch"].map((by) => [by, format.sentence(by)]);
const MEASURES = {
  cost: ["Cost", (usage) => usage.costUsd, format.dollars, format.shortDollars],
  tokens: ["Tokens", (usage) => format.tokens(usage.inputTokens, usage.outputTokens), format.number, format.short],
  invocations: ["Invocations", (usage) => usage.invocations, format.number, format.short],
};
const tone = (rank) => (rank < COLOURS ? `series-${rank}` : "rest");

/** Every hour or day from the first to the last, in the server's local time, handled here as if it were UTC. */
function stacked({ rows, periods, step }, measure) {
  const size = step === "hour" ? 3_600_000 : 86_400_000;
  const times = periods.map((one) => Date.parse(one.start + "Z") / size);
  const last = times.reduce((a, b) => Math.max(a, b));
  const first = Math.max(
    Math.min(
      times.reduce((a, b) => Math.min(a, b)),
      last - 11,
    ),
    last - MAX_PERIODS,
  );
  const ranks = new Map(rows.map((row, rank) => [row.name, Math.min(rank, COLOURS)]));
  const layers = rows
    .slice(0, COLOURS + 1)
    .map((_, rank) => ({ tone: tone(rank), values: Array(last - first + 1).fill(null) }));
  periods.forEach((one, index) => {
    const value = measure(one.usage);
    if (value == null || times[index] < first) return;
    layers.slice(ranks.get(one.name)).forEach((layer) => (layer.values[times[index] - first] += value));
  });
  const hours = step === "hour" && { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const words = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC", ...hours });
  return { series: layers.reverse(), place: (index) => words.format((first + index) * size) };
}

export function Usage({ params: { by = "model", since, of }, notice }) {
  const { data, error } = useAnswer(["usage"], { by, since });
  const measures = Object.entries(MEASURES).map(([name, [text]]) => [name, text]);
  const none = notice
    ? `${notice.problem}. ${notice.remedy}`
    : "So usage and cost are unknown. Choose a longer period, or record with `git+ run -- CMD`.";
  return html`
    <div class="page">
      <${Heading}
        title="Usage"
        below="Tokens are reported by providers. Cost is derived from list prices, and is not a bill."
      >
        <${Switch} name="of" label="Measure" choices=${measures} />
        <${Switch} name="by" label="Split" choices=${SPLITS} />
        <${Select} name="since" label="Period" all="All time" choices=${PERIODS} />
      <//>
      ${
        !data
          ? html`<${Waiting} error=${error} />`
          : data.rows.length
            ? html`
                <${Report} data=${data} by=${by} since=${since} of=${Object.hasOwn(MEASURES, of) ? of : "cost"} />
              `
            : html`<${Empty} icon="usage" title="No model call was captured in this time" text=${none} />`
      }
    </div>
  `;
}

function Report({ data, by, since, of }) {
  const [title, measure, exact, tick] = MEASURES[of];
  const { series, place } = useMemo(() => stacked(data, measure), [data, of]);
  const { total, incompleteSessions: incomplete } = data;
  const caveats = [
    ...format.costCaveats(total),
    incomplete && `Coverage is not complete in ${format.some(incomplete, "session")}.`,
  ].filter(Boolean);
  const name = (row) =>
    row.name && by !== "model"
      ? html`<a href=${address(["sessions"], { [by]: row.name, since })}>${row.name}</a>`
      : (row.name ?? "Unknown");
  return html`
    <div class="scroll" tabindex="0" role="group" aria-label="Usage">
      <dl class="stats">
        <${Stat} label="Cost, derived">${format.cost(total)}<//>
        <${Stat} label="Invocations">${format.number(total.invocations)}<//>
        <${Stat} label="Input">${format.number(total.inputTokens)}<//>
        <${Stat} label="From cache">${format.percent(format.cacheShare(total))}<//>
        <${Stat} label="Output">${format.number(total.outputTokens)}<//>
      </dl>
      ${caveats.length > 0 && html`<div class="notices"><${Notice}>${caveats.join(" ")}<//></div>`}
      <div class="charts one">
        <${Chart}
          ...${{ series, place, tick }}
          title=${`${title} by ${data.step}`}
          height=${230}
          missing=${of === "cost" ? "No call has a price." : "No call reported its tokens."}
          caption=${(at) => at != null && `${place(at)} · ${exact(series[0].values[at])}`}
        />
      </div>
      <table>
        <thead>
          <tr>
            <th>${format.sentence(by)}</th>
            <th class="optional">Share of ${of}</th>
            ${["Invocations", "Input", "From cache", "Output"].map(
              (text) => html`<th class="figure optional">${text}</th>`,
            )}
            <th class="figure">Cost</th>
          </tr>
        </thead>
        <tbody>
          ${data.rows.map(
            ({ usage, ...row }, rank) => html`
              <tr>
                <td><${Key} tone=${tone(rank)}>${name(row)}<//></td>
                <td class="optional share">
                  <${Meter} parts=${[[measure(usage) / measure(total), tone(rank)]]} />
                  ${format.percent(measure(usage) / measure(total))}
                </td>
                <td class="figure optional">${format.number(usage.invocations)}</td>
                <td class="figure optional">${format.number(usage.inputTokens)}</td>
                <td class="figure optional">${format.percent(format.cacheShare(usage))}</td>
                <td class="figure optional">${format.number(usage.outputTokens)}</td>
                <td class="figure">${format.cost(usage)}</td>
              </tr>
            `,
          )}
        </tbody>
      </table>
    </div>
  `;
}
