// A table of any length. It draws only the rows in sight, and asks the server only for those around them.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAnswer } from "app/api.js";
import { classes, html } from "app/html.js";
import { useKeys } from "app/keys.js";
import { Waiting } from "app/parts.js";
import { query } from "app/route.js";

const STEP = 100;
const SPARE = 6;
const DWELL_MS = 150;

/** The answer for the rows in sight. Give it to `List`. */
export function useList(parts, params, field) {
  const [first, setFirst] = useState(0);
  const offset = Math.max(0, Math.floor(first / STEP) - 1) * STEP;
  const answer = useAnswer(parts, { ...params, offset, limit: 4 * STEP });
  const at = (index) => answer.data?.[field][index - answer.params.offset];
  return { ...answer, first, setFirst, at, total: answer.data?.total, filter: query(params) };
}

/**
 * `columns` are [class, heading, cell]. `open` is called for a click or Enter, and `move` when the keys reach a row.
 * `dwell` is called when the pointer rests on one.
 * `reveal` is an index to bring into sight. With `follow`, a list that is at its end stays there as rows arrive.
 */
export function List(props) {
  const { list, name, label, height, columns, empty } = props;
  const { open, move, keys, dwell, isChosen, rowClass, reveal, follow } = props;
  const box = useRef();
  const own = useRef({}).current;
  const [count, setCount] = useState(30);
  const [cursor, setCursor] = useState(-1);
  const total = list.total ?? 0;

  function measure() {
    const { scrollTop, clientHeight, scrollHeight } = box.current;
    own.atEnd = scrollTop > 0 && scrollTop + clientHeight >= scrollHeight - 2;
    list.setFirst(Math.floor(scrollTop / height));
    setCount(Math.ceil(clientHeight / height));
  }

  function show(index) {
    const { scrollTop, clientHeight, firstChild } = box.current;
    const [top, room] = [index * height, clientHeight - firstChild.offsetHeight - height];
    const wanted = Math.min(top, Math.max(scrollTop, top - room));
    box.current.scrollTop = Math.abs(wanted - scrollTop) > 2 * height ? top - room / 2 : wanted;
    setCursor(index);
  }

  function moveTo(index) {
    own.moved = true;
    if (total) show(Math.max(0, Math.min(total - 1, index)));
  }

  useEffect(() => {
    const observer = new ResizeObserver(() => box.current && measure());
    observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    box.current.scrollTop = 0;
    setCursor(-1);
  }, [list.filter]);
  useLayoutEffect(() => void (reveal >= 0 && total && !own.byKeys && show(reveal)), [reveal, total > 0, list.filter]);
  useLayoutEffect(() => void (follow && own.atEnd && (box.current.scrollTop = total * height)), [total]);

  const current = list.at(cursor);
  useLayoutEffect(() => {
    if (!own.moved || !current) return;
    own.moved = false;
    own.byKeys = true; // The panel lags behind held keys, and must not pull the cursor back.
    move?.(current);
  });
  useEffect(() => {
    const release = () => (own.byKeys = false);
    const events = ["pointerdown", "hashchange"];
    events.forEach((event) => addEventListener(event, release));
    return () => events.forEach((event) => removeEventListener(event, release));
  }, []);

  const [next, previous] = [() => moveTo(cursor + 1), () => moveTo(cursor - 1)];
  const onRow = Object.entries({ Enter: open, ...keys }).map(([key, act]) => [key, () => current && act(current)]);
  useKeys({
    ...{ j: next, ArrowDown: next, k: previous, ArrowUp: previous },
    ...{ Home: () => moveTo(0), End: () => moveTo(total - 1) },
    ...Object.fromEntries(onRow),
  });

  // A scroll only adds and drops rows. Preact passes over a node that it has been given before.
  const drawn = own.first !== list.first && own.data === list.data ? own.drawn : new Map();
  Object.assign(own, { first: list.first, data: list.data, drawn: new Map() });
  function rest(row) {
    clearTimeout(own.timer);
    if (row && dwell) own.timer = setTimeout(dwell, DWELL_MS, row);
  }

  function draw(row, index, chosen) {
    function click(event) {
      if (event.target.closest("a, input, label") || !getSelection().isCollapsed) return;
      setCursor(index);
      open(row);
    }
    return html`
      <div
        key=${index}
        id=${`${name}-${index}`}
        role="row"
        aria-rowindex=${index + 2}
        aria-selected=${chosen}
        class=${classes("row", index === cursor && "cursor", rowClass?.(row))}
        style=${{ top: `${index * height}px`, height: `${height}px` }}
        onClick=${click}
        onPointerEnter=${() => rest(row)}
        onPointerLeave=${() => rest(null)}
      >
        ${columns.map(([kind, , cell]) => html`<div role="gridcell" class=${kind}>${cell(row)}</div>`)}
      </div>
    `;
  }

  for (let index = Math.max(0, list.first - SPARE); index < Math.min(total, list.first + count + SPARE); index++) {
    const row = list.at(index);
    if (!row) continue;
    const chosen = Boolean(isChosen?.(row));
    const state = `${index} ${chosen} ${index === cursor}`;
    own.drawn.set(state, drawn.get(state) ?? draw(row, index, chosen));
  }
  const rows = [...own.drawn.values()];
  const active = rows.some((row) => row.key === cursor) ? `${name}-${cursor}` : undefined;
  return html`
    <div
      ref=${box}
      class=${classes("list", name, !total && "bare")}
      role="grid"
      tabindex="0"
      aria-label=${label}
      aria-rowcount=${total + 1}
      aria-activedescendant=${active}
      onScroll=${measure}
    >
      <div role="row" class="row head" aria-rowindex="1">
        ${columns.map(([kind, heading]) => html`<div role="columnheader" class=${kind}>${heading}</div>`)}
      </div>
      <div role=${rows.length ? "rowgroup" : "none"} style=${{ height: `${total * height}px` }}>${rows}</div>
    </div>
    ${!total && (list.data ? empty : html`<${Waiting} error=${list.error} />`)}
  `;
}
