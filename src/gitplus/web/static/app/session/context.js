// The Context section of the Invocation panel.
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Chip, Meter, Prose } from "app/parts.js";
import { here } from "app/route.js";
import { Fact, Section, ifKnown } from "app/session/facts.js";

export const PACK_STATES = {
  none: "No exposure was recorded, so what the model was shown is unknown. `git+ run --tap` records it.",
  "not-retained": "The list of files was not kept.",
  "not-shared": "The list of files is not on this machine. `git+ sync` fetches it, if its writer has shared it.",
  redacted: "The list of files was redacted.",
  expired: "The list of files has expired.",
  wrong: "The list of files is not the one that was signed. `git+ context audit` says more.",
};

export function Context({ row: { context, shown, evidence } }) {
  const state = context.exposure ? context.packState : "none";
  const source = evidence.exposure ?? "reported";
  const limit = (tokens, from) =>
    tokens &&
    html`
      ${format.number(tokens)}${" "}
      <span class="muted">${from && `from ${format.words(from)}`}</span>
    `;
  const pressure = (share) => html`
    ${format.percent(share)}
    <${Meter} parts=${[[Math.min(1, share), format.nearLimit(share) ? "mark" : "input"]]} />
  `;
  const change = (path) => (context.entered?.includes(path) ? "entered" : context.changed?.includes(path) && "changed");
  const file = (path, note, chip) => html`
    <li>
      <a class="mono cut" href=${here({ tab: "context", file: path, i: null })}>${path}</a>
      <span class="muted cut">${note}</span>
      ${chip}
    </li>
  `;
  const files = [
    ...(context.left ?? []).map((path) => file(path, "", html`<${Chip} tone="warn">left<//>`)),
    ...shown.map((one) =>
      file(one.path, format.extent(one), change(one.path) && html`<${Chip}>${change(one.path)}<//>`),
    ),
  ];
  return html`
    <${Section} title="Context">
      ${PACK_STATES[state] && html`<p class="aside"><${Prose} text=${PACK_STATES[state]} /></p>`}
      <${Fact} label="Pressure" evidence=${evidence.inputPressure}>${ifKnown(context.inputPressure, pressure)}<//>
      <${Fact} label="Input limit" evidence=${evidence.inputLimit}>
        ${limit(context.effectiveInputLimitTokens, context.effectiveInputLimitSource)}
      <//>
      <${Fact} label="Window" evidence="reported">${limit(context.contextWindowTokens, context.contextWindowSource)}<//>
      <${Fact} label="Conversation" evidence="reported">${context.compacted && "compacted earlier"}<//>
      <${Fact} label="Render" evidence=${evidence.renderBytes}>
        ${ifKnown(context.renderBytes, (bytes) => format.some(bytes, "byte"))}
      <//>
      <${Fact} label="Exposure" evidence=${source} mono>
        ${!context.view && context.exposure && format.oid(context.exposure)}
      <//>
      <${Fact} label="Tree" evidence="observed" mono>${context.view && format.oid(context.view.tree)}<//>
      <${Fact} label="Shown" evidence=${source}>
        ${
          context.view &&
          html`
            ${format.some(context.files, "file")}${" "}
            <span class="muted">from a verified pack</span>
          `
        }
      <//>
      <${Fact} label="Out of sight">${context.unseen?.map(format.words).join(", ")}<//>
      ${
        files.length > 0 &&
        html`
          <ul class="seen">
            ${files}
          </ul>
        `
      }
      ${context.files > shown.length && html`<p class="aside">The Context tab has the rest.</p>`}
    <//>
  `;
}
