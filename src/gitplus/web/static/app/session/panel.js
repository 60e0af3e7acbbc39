// The Invocation panel: Context, Runtime, Attempts, Operations, Workspace and Capture.
import { Diff, verb } from "app/diff.js";
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Chip, Coverage, Notice, Panel, Waiting } from "app/parts.js";
import { withoutContent } from "app/recorded.js";
import { here } from "app/route.js";
import { Context } from "app/session/context.js";
import { Expert } from "app/session/expert.js";
import { Evidence, Fact, Section } from "app/session/facts.js";
import { described } from "app/session/operations.js";
import { Attempts, Runtime } from "app/session/runtime.js";

const isMove = (operation) => operation.type === "workspace-transition";
const measured = (capture) => (["hook", "tap"].includes(capture?.transport) ? "observed" : "reported");

export function InvocationPanel({ id, session, chosen, error, onClose }) {
  const title = chosen?.operation
    ? "Operation"
    : html`
        Invocation ${chosen?.number}${" "}
        <span class="mono muted">${chosen && format.oid(chosen.id)}</span>
      `;
  return html`
    <${Panel} label="Invocation" title=${title} onClose=${onClose}>
      ${
        chosen
          ? html`<${Body} key=${chosen.id} id=${id} session=${session} row=${chosen} />`
          : html`<${Waiting} error=${error} />`
      }
    <//>
  `;
}

function Body({ id, session, row }) {
  const capture = row.operation ? row.operation.capture : row.capture;
  const tools = row.operation ? [row.operation] : row.operations.filter((one) => !isMove(one));
  return html`
    ${
      row.trust &&
      row.trust !== "verified" &&
      html`
        <${Notice} tone="warn" title=${`${format.sentence(format.words(row.trust))}.`}>It is in no total or chart.<//>
      `
    }
    ${
      !row.operation &&
      html`
        <${Context} row=${row} />
        <${Runtime} row=${row} />
        <${Attempts} row=${row} />
      `
    }
    ${
      tools.length > 0 &&
      html`
        <${Section} title="Operations">
          ${tools.map((one) => html`<${Operation} operation=${one} />`)}
        <//>
      `
    }
    ${!row.operation && html`<${Workspace} row=${row} />`}
    <${Section} title="Capture">
      <${Fact} label="Route">
        ${[capture?.transport === "otel" ? "OTel GenAI" : capture?.transport, capture?.stage].filter(Boolean).join(" · ")}
      <//>
      <${Fact} label="Lane">${row.lane}<//>
      <${Fact} label="Coverage" evidence="derived"><${Coverage} level=${session.coverage} /><//>
    <//>
    <${Expert} id=${id} row=${row} capture=${capture ?? {}} />
  `;
}

function Operation({ operation }) {
  const { name, details, error } = described(operation);
  const took = operation.timing?.latencyMs > 0 && format.duration(operation.timing.latencyMs);
  const guessed = operation.linkedBy === "sibling-span" && "placed here by its order";
  return html`
    <div class="fact">
      <span class="value">
        <${Chip} tone="tool">${name}<//>${" "}
        ${error && html`<${Chip} tone="bad">${error}<//>`}${" "}
        <span class="muted">${[took, details, guessed].filter(Boolean).join(" · ")}</span>
      </span>
      <${Evidence} kind=${operation.evidence ?? (isMove(operation) ? "observed" : measured(operation.capture))} />
    </div>
  `;
}

function Workspace({ row: { operations, edits, moreEdits } }) {
  const moves = operations.filter(isMove);
  if (!moves.length && !edits.length) return null;
  const why = withoutContent ? "This export leaves files out." : "Its files are not on this machine, or changed back.";
  return html`
    <${Section} title="Workspace">
      ${moves.map((move) => html`<${Fact} label="Tree" evidence="observed" mono>${described(move).details}<//>`)}
      ${edits.map((edit, index) => {
        const blind = edit.before && edit.after && edit.context === "absent";
        const summary = html`
          <span class="mono cut">${edit.path}</span>${" "}
          <span class="muted">${verb(edit.before, edit.after)}</span>
        `;
        return html`
          ${
            blind &&
            html`
              <${Notice} tone="warn">
                <span class="mono">${edit.path}</span>${" "}
                was not in this Invocation’s context.${" "}
                <a href=${here({ tab: "context", file: edit.path, i: null })}>See its story</a>
              <//>
            `
          }
          <${Diff} key=${edit.path + edit.after} ...${edit} summary=${summary} open=${index < 3} />
        `;
      })}
      ${moreEdits && html`<p class="aside">And ${format.some(moreEdits, "more file")}.</p>`}
      ${!edits.length && html`<p class="aside">${why}</p>`}
    <//>
  `;
}
