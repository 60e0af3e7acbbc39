// Charts, drawn by uPlot.
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import * as format from "app/format.js";
import { html } from "app/html.js";
import { colour, theme } from "app/theme.js";

const BARS_UP_TO = 200;
const FONT = '10.5px "Inter", sans-serif';
const WHOLE_STEPS = [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));

/** The highest of the values that are known, if any is. */
export const highest = (values) =>
  values.reduce((most, value) => (value == null || value <= most ? most : value), undefined);

export const running = (values) => {
  let sum = null;
  return values.map((value) => (value == null ? sum : (sum += value)));
};

/**
 * `series` are {values, tone, line}, drawn in order over the whole numbers from 1. `marks` are drawn between two of
 * them, and `chosen` behind one. `caption` gives the words for the place under the pointer, or for none.
 */
export function Chart(props) {
  const { title, series, height = 84, caption, missing, group } = props;
  const box = useRef();
  const own = useRef({}).current;
  const [hovered, setHovered] = useState(null);
  const length = Math.max(0, ...series.map((one) => one.values.length));
  const known = series.some((one) => one.values.some((value) => value != null));
  const bars = length <= BARS_UP_TO;
  const shape = [theme.use(), known, bars, series.map((one) => one.tone).join()];
  own.props = { ...props, length };

  useEffect(() => {
    if (!known) return;
    const size = () => ({ width: box.current.clientWidth, height });
    const plot = new uPlot({ ...options(own, bars, group, setHovered), ...size() }, [], box.current);
    const observer = new ResizeObserver(() => box.current && size().width !== plot.width && plot.setSize(size()));
    observer.observe(box.current);
    plot.over.addEventListener("click", () => plot.cursor.idx != null && own.props.pick?.(plot.cursor.idx + 1));
    if (!document.fonts.check(FONT)) document.fonts.ready.then(() => own.plot === plot && plot.redraw(false, true));
    own.plot = plot;
    return () => (observer.disconnect(), plot.destroy(), (own.plot = null));
  }, shape);
  useEffect(() => {
    const places = Array.from({ length }, (_, index) => index + 1);
    own.plot?.setData([places, ...series.map((one) => places.map((place) => one.values[place - 1] ?? null))]);
  }, [...shape, series]);
  useEffect(() => own.plot?.redraw(false), [props.chosen]);

  return html`
    <figure class="chart">
      <figcaption>
        <span>${title}</span>
        <span class="cut">${known && caption(hovered < length ? hovered : null)}</span>
      </figcaption>
      <div ref=${box} style=${{ height: `${height}px` }} role="img" aria-label=${known ? `Chart: ${title}` : missing}>
        ${!known && html`<p class="missing">${missing}</p>`}
      </div>
    </figure>
  `;
}

function options(own, bars, group, setHovered) {
  const { series, tick, top } = own.props;
  const [ink, rule, warn, chosen] = ["muted", "rule", "mark", "chosen-bar"].map(colour);
  const axis = { stroke: ink, font: FONT, ticks: { show: false } };

  function behind(plot) {
    if (!own.props.chosen) return;
    const [from, to] = [-0.5, 0.5].map((side) => plot.valToPos(own.props.chosen + side, "x", true));
    plot.ctx.save();
    plot.ctx.fillStyle = chosen;
    plot.ctx.fillRect(from, plot.bbox.top, Math.max(2, to - from), plot.bbox.height);
    plot.ctx.restore();
  }

  function marks({ ctx, bbox, valToPos }) {
    ctx.save();
    Object.assign(ctx, { strokeStyle: warn, lineWidth: 1.5 * devicePixelRatio });
    ctx.setLineDash([3 * devicePixelRatio, 3 * devicePixelRatio]);
    ctx.beginPath();
    for (const after of own.props.marks ?? []) {
      ctx.moveTo(valToPos(after + 0.5, "x", true), bbox.top);
      ctx.lineTo(valToPos(after + 0.5, "x", true), bbox.top + bbox.height);
    }
    ctx.stroke();
    ctx.restore();
  }

  const drawn = ({ tone, line }) =>
    line
      ? { stroke: colour(tone), width: 1.75, points: { show: () => own.props.length < 2, fill: colour(tone) } }
      : {
          fill: colour(tone),
          width: 0,
          points: { show: false },
          paths: bars ? uPlot.paths.bars({ size: [0.76, 36] }) : condensed(own.props.peaks),
        };
  const label = (place) =>
    place < 1 || place > own.props.length ? "" : (own.props.place?.(place - 1) ?? format.short(place));
  return {
    padding: [6, 12, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false }, sync: group && { key: group } },
    scales: {
      x: { time: false, range: () => [0.5, own.props.length + 0.5] },
      y: { range: (_, __, most) => [0, Math.max(top ?? 0, most * (top ? 1 : 1.08)) || 1] },
    },
    axes: [
      {
        ...axis,
        size: 18,
        gap: 3,
        grid: { show: false },
        incrs: WHOLE_STEPS,
        space: () => (own.props.place ? 90 : 16 + 8 * String(own.props.length).length),
        values: (_, at) => at.map(label),
      },
      {
        ...axis,
        size: (_, ticks) => 12 + 6.5 * Math.max(4, ...(ticks ?? []).map((text) => text.length)),
        gap: 5,
        space: 26,
        grid: { stroke: rule, width: 1 },
        values: (_, at) => at.map(tick),
      },
    ],
    series: [{}, ...series.map(drawn)],
    hooks: { drawClear: [behind], draw: [marks], setCursor: [(plot) => setHovered(plot.cursor.idx ?? null)] },
  };
}

/** Past a bar a pixel, each column of pixels shows the mean of its values, or with `peaks` the highest. */
const condensed = (peaks) => (plot, series, first, last) => {
  const [fill, floor] = [new Path2D(), plot.valToPos(0, "y", true)];
  const each = Math.ceil((last - first + 1) / plot.bbox.width);
  for (let start = first; start <= last; start += each) {
    const values = plot.data[series].slice(start, start + each).filter((value) => value != null);
    if (!values.length) continue;
    const shown = peaks ? Math.max(...values) : values.reduce((sum, value) => sum + value) / values.length;
    const [left, right] = [start, start + each].map((index) => Math.floor(plot.valToPos(index + 0.5, "x", true)));
    fill.rect(left, floor, Math.max(1, right - left), plot.valToPos(shown, "y", true) - floor);
  }
  return { fill };
};
