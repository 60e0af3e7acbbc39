// A session's four charts. Their axis counts Invocations, and is no clock.
import { useMemo } from "preact/hooks";
import { Chart, highest, running } from "app/chart.js";
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Key } from "app/parts.js";
import { adjust } from "app/route.js";

function drawn({ input, cacheRead, output, pressure, cost }) {
  const share = input.map((taken, at) => (taken && cacheRead[at] != null ? cacheRead[at] / taken : null));
  return {
    tokens: [
      { tone: "output", values: input.map((taken, at) => format.tokens(taken, output[at])) },
      { tone: "input", values: input },
      { tone: "cached", values: cacheRead },
    ],
    share: [{ tone: "cached", values: share }],
    pressure: [
      { tone: "input", values: pressure },
      { tone: "mark", values: pressure.map((value) => (format.nearLimit(value) ? value : null)) },
    ],
    cost: [{ tone: "input", line: true, values: running(cost) }],
  };
}

export function Charts({ session, chosen }) {
  const { series, usage, compactions } = session;
  const lines = useMemo(() => drawn(series), [series]);
  const all = { group: "session", marks: compactions, chosen, pick: (number) => adjust({ i: number }) };
  const caption = (whole, one) => (at) => (at == null ? whole : `#${at + 1} · ${one(at)}`);
  const keys = html`
    <${Key} tone="cached">cached<//>
    <${Key} tone="input">new<//>
    <${Key} tone="output">out<//>
  `;
  return html`
    <section class="charts" aria-label="Charts">
      <${Chart}
        ...${all}
        title="Tokens"
        peaks
        series=${lines.tokens}
        tick=${format.short}
        missing="No call reported its tokens."
        caption=${caption(keys, (at) => `${format.short(series.input[at])} in, ${format.short(series.output[at])} out`)}
      />
      <${Chart}
        ...${all}
        title="Cache share"
        series=${lines.share}
        top=${1}
        tick=${format.percent}
        missing="No call reported cached tokens."
        caption=${caption(`${format.percent(format.cacheShare(usage))} of input`, (at) => format.percent(lines.share[0].values[at]))}
      />
      <${Chart}
        ...${all}
        title="Input pressure"
        peaks
        series=${lines.pressure}
        top=${1}
        tick=${format.percent}
        missing="Unknown: no input limit was recorded."
        caption=${caption(`peak ${format.percent(highest(series.pressure))}`, (at) => format.percent(series.pressure[at]))}
      />
      <${Chart}
        ...${all}
        title="Cost so far"
        series=${lines.cost}
        tick=${format.shortDollars}
        missing="No call has a price."
        caption=${caption(compactions.length > 0 && html`<${Key} tone="dashed">compaction<//>`, (at) =>
          format.dollars(lines.cost[0].values[at]),
        )}
      />
    </section>
  `;
}
