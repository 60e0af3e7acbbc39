// Files against Invocations: what was in context when, and when each file was edited.
import * as format from "app/format.js";
import { classes, html } from "app/html.js";
import { List, useList } from "app/list.js";
import { Empty, Key, Notice, Prose } from "app/parts.js";
import { withoutContent } from "app/recorded.js";
import { adjust } from "app/route.js";
import { PACK_STATES } from "app/session/context.js";

const CELLS_UP_TO = 60;
const TICKS = 14;

export const GridKey = () => html`
  <div class="keys">
    <${Key} tone="whole">whole<//>
    <${Key} tone="partial">in part<//>
    <${Key} tone="outdated">outdated<//>
    <${Key} tone="unknown">unknown<//>
    <${Key} tone="edit">edit<//>
    <${Key} tone="edit blind">edit out of context<//>
  </div>
`;

export function Grid(props) {
  const left = "It was made without `--content`. Run `git+ ui` in the repository to see them.";
  if (withoutContent) return html`<${Empty} icon="files" title="This export leaves files out" text=${left} />`;
  return html`<${Files} ...${props} />`;
}

function Files({ id, session, params, chosen }) {
  const list = useList(["sessions", id, "files"], {}, "files");
  const count = Math.max(1, session.series.input.length);
  const share = (part) => `${(part / count) * 100}%`;
  const span = (first, last) => ({ left: share(first), width: share(last - first + 1) });
  const choose = (file) => adjust({ file: file.path, i: null });
  const step = Math.ceil(count / TICKS);
  const ticks = Array.from({ length: Math.floor(count / step) }, (_, index) => (index + 1) * step);
  const range = ({ first, last }) => (first === last ? `#${first + 1}` : `#${first + 1}–${last + 1}`);

  const track = (file) => html`
    <div
      class=${classes("track", count <= CELLS_UP_TO && "cells")}
      style=${{ "--cell": share(1) }}
      role="img"
      aria-label=${`In context: ${file.shown.map(range).join(", ") || "never seen"}. ${format.some(file.edits.length, "edit")}.`}
    >
      ${list.data.unknown.map(([first, last]) => html`<i class="unknown" style=${span(first, last)} />`)}
      ${file.shown.map(
        (cells) => html`
          <i
            class=${cells.outdated ? "outdated" : cells.whole ? "whole" : "partial"}
            style=${span(cells.first, cells.last)}
            title=${`${range(cells)}: ${format.extent(cells)}`}
          />
        `,
      )}
      ${chosen?.number && html`<b class="chosen" style=${span(chosen.number - 1, chosen.number - 1)} />`}
      ${session.compactions.map((after) => html`<b class="compaction" style=${{ left: share(after) }} />`)}
      ${file.edits.map(
        (edit) => html`
          <b
            class=${classes("edit", edit.context === "absent" && "blind")}
            style=${{ left: share((edit.after ?? -0.5) + 0.5) }}
            title=${edit.after == null ? "Changed before any Invocation" : `Changed after #${edit.after + 1}`}
          />
        `,
      )}
    </div>
  `;
  const axis = html`
    <span class="unseen">Invocations</span>
    <div class="track axis" aria-hidden="true">
      ${ticks.map((tick) => html`<span style=${{ left: share(tick - 0.5) }}>${format.number(tick)}</span>`)}
    </div>
  `;
  const columns = [
    ["path mono", "File", (file) => html`<span class="cut" title=${file.path}>${file.path}</span>`],
    ["across", axis, track],
  ];

  const packs = Object.entries(list.data?.packs ?? {});
  const gaps = packs.filter(([state]) => PACK_STATES[state] && (state !== "none" || packs.length === 1));
  const why = gaps.map(([state]) => PACK_STATES[state]).join(" ");
  return html`
    ${
      list.total > 0 &&
      why &&
      html`
        <div class="notices inside">
          <${Notice}><${Prose} text=${why} /><//>
        </div>
      `
    }
    <${List}
      ...${{ list, columns }}
      name="grid"
      label="Files against Invocations"
      height=${28}
      open=${choose}
      move=${choose}
      isChosen=${(file) => file.path === params.file}
      empty=${html`<${Empty} icon="files" title="No file is known to have been shown or edited" text=${why} />`}
    />
  `;
}
