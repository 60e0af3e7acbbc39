// The small pieces that every view is made of.
import { useEffect } from "preact/hooks";
import { reading } from "app/api.js";
import * as format from "app/format.js";
import { classes, html } from "app/html.js";
import { Icon } from "app/icons.js";
import { adjust, here, route, sessionAddress } from "app/route.js";

/** A sentence in which `backticks` mark commands. */
export const Prose = ({ text }) => text.split("`").map((part, at) => (at % 2 ? html`<code>${part}</code>` : part));

export const Chip = ({ tone, icon, title, children }) => html`
  <span class=${classes("chip", tone)} title=${title}>
    ${icon && html`<${Icon} name=${icon} />`}
    <span class="cut">${children}</span>
  </span>
`;

export const Status = ({ tone, title, children }) => html`
  <span class=${classes("status", tone)} title=${title}>${children}</span>
`;

const COVERAGE = {
  complete: ["good", "Capture is known to have missed nothing."],
  unknown: ["unsure", "Nothing is known to be lost, but nothing vouches that all was captured."],
  degraded: ["warn", "Some telemetry is known to be lost or changed."],
};
const TRUST = {
  verified: ["good", "Verified", "Every record is signed by a member, and stands where it was signed to."],
  open: ["info", "Not closed", "Its records verify. It is still recording, or was cut short."],
  notice: ["warn", "Partly counted", "Some records are left out of the sums."],
  damaged: ["bad", "Damaged", "Some records cannot be relied on, or are missing."],
};

export const Coverage = ({ level }) => html`
  <${Status} tone=${COVERAGE[level][0]} title=${COVERAGE[level][1]}>${format.sentence(level)}<//>
`;

export const Trust = ({ level }) => html`
  <${Status} tone=${TRUST[level][0]} title=${TRUST[level][2]}>${TRUST[level][1]}<//>
`;

export const trustChoices = Object.entries(TRUST).map(([level, [, name]]) => [level, name]);

export const Notice = ({ tone = "info", title, children }) => html`
  <div class=${classes("notice", tone)}>
    <${Icon} name=${tone} />
    <p>
      ${
        title &&
        html`
          <strong>${title}</strong>
          ${" "}
        `
      }${children}
    </p>
  </div>
`;

/** Says that records may exist which are not here. */
export const Unfetched = ({ notice }) =>
  notice &&
  html`
    <div class="notices">
      <${Notice} tone="warn" title=${`${notice.problem}.`}><${Prose} text=${notice.remedy} /><//>
    </div>
  `;

export const Empty = ({ icon = "info", title, text, children }) => html`
  <div class="empty">
    <${Icon} name=${icon} />
    <h2>${title}</h2>
    ${text && html`<p><${Prose} text=${text} /></p>`}${children}
  </div>
`;

/** What stands in for an answer that has not come, or that was refused. */
export function Waiting({ error }) {
  const progress = reading.use();
  if (error) return html`<${Empty} icon="warn" title=${error.problem} text=${error.remedy} />`;
  if (!progress) return html`<p class="waiting" role="status">Reading…</p>`;
  const text = `${format.number(progress[0])} of ${format.some(progress[1], "session")}. This is done once.`;
  return html`
    <${Empty} title="Checking signatures" text=${text}>
      <progress aria-label="Sessions checked" value=${progress[0]} max=${progress[1]} />
    <//>
  `;
}

export function Heading({ title, above, children, below }) {
  useEffect(() => void (document.title = `${title} · Git+`), [title]);
  return html`
    <header class="heading">
      <div class="heading-text">
        ${above && html`<div class="crumbs">${above}</div>`}
        <h1 title=${title}>${title}</h1>
        ${below && html`<div class="meta">${below}</div>`}
      </div>
      ${children && html`<div class="tools">${children}</div>`}
    </header>
  `;
}

export const Stat = ({ label, note, children }) => html`
  <div class="stat">
    <dt>${label}</dt>
    <dd>${children}</dd>
    <dd class="note">${note}</dd>
  </div>
`;

const pair = (choice) => (Array.isArray(choice) ? choice : [choice, choice]);

/** A menu that is kept in the address. */
export function Select({ name, label, all, choices }) {
  const value = route.use().params[name] ?? "";
  const pairs = [...(all ? [["", all]] : []), ...choices.map(pair)];
  if (!pairs.some(([one]) => one === value)) pairs.push([value, value]);
  const choose = (event) => adjust({ [name]: event.target.value, offset: null });
  return html`
    <select aria-label=${label} class=${value && "set"} value=${value} onChange=${choose}>
      ${pairs.map(([one, text]) => html`<option value=${one}>${text}</option>`)}
    </select>
  `;
}

/** Links that set one parameter. The first choice is the default. */
export function Switch({ name, label, choices, kind = "segments" }) {
  const value = route.use().params[name] ?? choices[0][0];
  return html`
    <nav class=${kind} aria-label=${label}>
      ${choices.map(
        ([one, text]) => html`<a href=${here({ [name]: one, offset: null })} aria-current=${one === value}>${text}</a>`,
      )}
    </nav>
  `;
}

export function Pager({ size, total, more }) {
  const offset = Number(route.use().params.offset) || 0;
  const further = more ?? offset + size < total;
  if (!offset && !further) return null;
  return html`
    <nav class="pager" aria-label="Pages">
      ${offset > 0 && html`<a class="button" href=${here({ offset: Math.max(0, offset - size) })}>Previous</a>`}
      ${further && html`<a class="button" href=${here({ offset: offset + size })}>Next</a>`}
    </nav>
  `;
}

export const SessionLink = ({ id, params }) => html`
  <a class="mono" href=${sessionAddress(id, params)}>${format.sessionName(id)}</a>
`;

/** One entry of a chart's legend. */
export const Key = ({ tone, children }) => html`
  <span class="key">
    <i class=${tone} />
    ${children}
  </span>
`;

/** Nested shares of one width, the widest first. */
export const Meter = ({ parts }) => html`
  <span class="meter" aria-hidden="true">
    ${parts.map(([share, tone]) => share > 0 && html`<i class=${tone} style=${{ width: `${share * 100}%` }} />`)}
  </span>
`;

export const Panel = ({ label, title, onClose, children }) => html`
  <aside class="panel" aria-label=${label}>
    <header>
      <h2>${title}</h2>
      <button class="plain" aria-label="Close" title="Close (Esc)" onClick=${onClose}><${Icon} name="close" /></button>
    </header>
    <div class="panel-body" tabindex="0" role="group" aria-label="Details">${children}</div>
  </aside>
`;

export const PERIODS = [
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["90d", "Last 90 days"],
];
