// The story of one file in a session: shown, dropped, edited, committed.
import { useAnswer } from "app/api.js";
import { Diff, verb } from "app/diff.js";
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Notice, Panel, Waiting } from "app/parts.js";
import { recorded } from "app/recorded.js";
import { address, here } from "app/route.js";

/** For each finding: its tone, its sentence, and a few words for a chip. */
export const FINDINGS = {
  left: ["warn", "This file had left the context before the edit.", "had left the context"],
  "not-shown": ["warn", "This file was not in the context of the Invocation that edited it.", "not in context"],
  unknown: ["info", "Whether this file was in the context at the edit is unknown.", "context unknown"],
  "in-context": ["good", "This file was in the context when it was edited.", "in context"],
  created: ["info", "This session created this file.", "created"],
};

const TELLINGS = {
  shown: (event) => ["Entered the context", format.extent(event)],
  changed: (event) => ["Shown anew", format.extent(event)],
  held: () => ["Left the request", "the provider may still hold it"],
  dropped: () => ["Left the context"],
  compaction: ({ evidence, inputPressure }) => [
    "Context compacted",
    evidence + (inputPressure ? `, after ${format.percent(inputPressure)} input pressure` : ""),
  ],
  edited: (event) => [
    format.sentence(verb(event.beforeBlob, event.afterBlob)),
    [event.tool && `by ${event.tool}`, event.finding !== "created" && FINDINGS[event.finding][2]]
      .filter(Boolean)
      .join(" · "),
  ],
  committed: ({ commit }) => {
    const name = format.oid(commit);
    return [
      "Committed",
      recorded ? name : html`<a class="mono" href=${address(["commits", format.oid(commit, 64)])}>${name}</a>`,
    ];
  },
};

export function StoryPanel({ id, session, params, onClose }) {
  const { data, error } = useAnswer(["sessions", id, "story"], { path: params.file });
  return html`
    <${Panel}
      label="Story of a file"
      title=${html`<span class="mono">${data?.path ?? params.file}</span>`}
      onClose=${onClose}
    >
      ${
        data
          ? html`<${Story} key=${data.path} story=${data} lanes=${session.lanes.length > 1} />`
          : html`<${Waiting} error=${error} />`
      }
    <//>
  `;
}

function Story({ story, lanes }) {
  const [tone, finding] = FINDINGS[story.finding] ?? [];
  const telling = story.events.findIndex((event) => event.finding && event.finding === story.finding);
  return html`
    <div class="section">
      ${finding && html`<${Notice} tone=${tone} title=${finding} />`}
      <p class="aside">
        In context for ${format.number(story.shownIn)} of ${format.some(story.invocations, "Invocation")}
        ${story.unknownIn > 0 && `, and unknown for ${format.number(story.unknownIn)}`}. This says what the model was
        sent, not what it attended to.
      </p>
      <ol class="story">
        ${story.events.map((event, index) => {
          const [what, detail] = TELLINGS[event.kind](event);
          const blobs = { before: event.beforeBlob, after: event.afterBlob };
          return html`
            <li class=${`${event.kind} ${event.finding ?? ""}`}>
              <div class="line">
                <b>${what}</b>
                ${event.invocation && html`<a href=${here({ i: event.invocation })}>Invocation ${event.number}</a>`}
              </div>
              <div class="muted">${detail}${lanes && event.lane && `${detail ? " · " : ""}${event.lane}`}</div>
              ${event.kind === "edited" && html`<${Diff} ...${blobs} summary="The change" open=${index === telling} />`}
            </li>
          `;
        })}
      </ol>
      ${!recorded && html`<a class="button" href=${address(["files"], { path: story.path })}>Open the file</a>`}
    </div>
  `;
}
