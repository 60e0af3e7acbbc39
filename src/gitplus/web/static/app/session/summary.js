// The top of a session's page: what it is, its totals, and whether the record is whole.
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Icon } from "app/icons.js";
import { Coverage, Heading, Notice, Prose, Stat, Trust } from "app/parts.js";
import { recorded } from "app/recorded.js";
import { address } from "app/route.js";

const ABSENT = {
  redacted: "was redacted, and cannot be brought back.",
  expired: "has expired.",
  "not-shared": "is not here. `git+ sync` fetches it, if its writer has shared it.",
};

export function Head({ session }) {
  const name = session.title ?? format.sessionName(session.session);
  const below = html`
    ${session.agentName && html`<b>${session.agentName}</b>`}
    ${session.branches.map(
      (branch) => html`
        <span>
          <${Icon} name="branch" />
          ${branch}
        </span>
      `,
    )}
    ${session.startedAt && html`<span>${format.time(session.startedAt)}</span>`}
    ${session.spanMs != null && html`<span>${format.duration(session.spanMs)}</span>`}
    ${session.imported && html`<span>imported from a transcript</span>`}
    ${name !== session.session && html`<span class="mono">${session.session}</span>`}
  `;
  return html`
    <${Heading} title=${session.title ?? `Session ${name}`} below=${below}>
      ${
        !recorded &&
        html`
          <a class="button" href=${address(["compare"], { a: session.session })}>
            <${Icon} name="compare" />
            Compare
          </a>
        `
      }
    <//>
  `;
}

export function Totals({ session }) {
  const { usage, lanes } = session;
  const share = format.cacheShare(usage);
  const order = session.orderAttested ? "" : ", order not attested";
  return html`
    <dl class="stats">
      <${Stat} label="Invocations" note=${lanes.length > 0 && `in ${format.some(lanes.length, "lane")}`}>
        ${format.number(usage.invocations)}
      <//>
      <${Stat} label="Input" note=${share >= 0 && `${format.percent(share)} from cache`}>
        ${format.number(usage.inputTokens)}
      <//>
      <${Stat}
        label="Output"
        note=${usage.reasoningOutputTokens > 0 && `${format.short(usage.reasoningOutputTokens)} reasoning`}
      >
        ${format.number(usage.outputTokens)}
      <//>
      <${Stat}
        label="Cost"
        note=${usage.costUsd != null && html`<span title=${usage.priceSources.join(", ")}>derived</span>`}
      >
        ${format.cost(usage)}
      <//>
      <${Stat} label="Coverage"><${Coverage} level=${session.coverage} /><//>
      <${Stat} label="Trust" note=${`${format.some(session.verifiedRecords, "record")} verified${order}`}>
        <${Trust} level=${session.trust} />
      <//>
    </dl>
  `;
}

export function Notices({ session }) {
  const { advice, coverage, coverageReasons, unadmittedUsage: apart } = session;
  const told = advice.filter((one) => one.kind !== "not-closed"); // The coverage says it.
  const absent = Object.entries(Object.groupBy(session.absentText ?? [], (one) => one.state));
  const caveats = format.costCaveats(session.usage);
  const tone = (one) => (one.damage ? "bad" : one.kind === "redacted" ? "info" : "warn");
  const notices = [
    ...told.map(
      (one) => html`
        <${Notice}
          tone=${tone(one)}
          title=${`${format.sentence(format.words(one.kind))}: ${format.some(one.count, "record")}.`}
        >
          <${Prose} text=${one.nextStep} />
          ${" "}
          <span class="mono muted">${one.records.map((record) => format.oid(record)).join(" ")}</span>
        <//>
      `,
    ),
    apart &&
      html`
        <${Notice} tone="warn" title="Summed apart:">
          ${format.some(apart.invocations, "Invocation")} of a signer who is not admitted, for ${format.cost(apart)}.
        <//>
      `,
    ...absent.map(
      ([state, records]) => html`
        <${Notice}><${Prose} text=${`The text of ${format.some(records.length, "record")} ${ABSENT[state]}`} /><//>
      `,
    ),
    coverageReasons.length > 0 &&
      html`
        <${Notice} tone=${coverage === "degraded" ? "warn" : "info"} title=${`Coverage is ${coverage}.`}>
          ${coverageReasons.join(" ")}
        <//>
      `,
    caveats.length > 0 && html`<${Notice} title="The cost is not exact.">${caveats.join(" ")}<//>`,
  ].filter(Boolean);
  return notices.length > 0 && html`<div class="notices">${notices}</div>`;
}
