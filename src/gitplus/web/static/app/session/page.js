// One session: its totals and charts, then its Invocations, its context or its work, and a panel for what is chosen.
import { useAnswer } from "app/api.js";
import { classes, html } from "app/html.js";
import { useKeys } from "app/keys.js";
import { Select, Switch, Waiting } from "app/parts.js";
import { adjust } from "app/route.js";
import { Charts } from "app/session/charts.js";
import { Grid, GridKey } from "app/session/grid.js";
import { InvocationPanel } from "app/session/panel.js";
import { Rows } from "app/session/rows.js";
import { StoryPanel } from "app/session/story.js";
import { Head, Notices, Totals } from "app/session/summary.js";
import { Work } from "app/session/work.js";

const TABS = [
  ["", "Invocations"],
  ["context", "Context"],
  ["work", "Work"],
];
const KINDS = [
  ["tools", "With tools"],
  ["edits", "With edits"],
  ["failed", "Failed"],
  ["retried", "Retried"],
  ["context", "Lost context"],
];

export function Session({ id, params }) {
  const { data: session, error } = useAnswer(["sessions", id, "overview"]);
  const chosen = useAnswer(params.i ? ["sessions", id, "invocations", params.i] : null, {}, { keep: true });
  const close = () => adjust({ i: null, file: null });
  const tabs = TABS.map(([tab], index) => [index + 1, () => adjust({ tab })]);
  useKeys({ Escape: close, ...Object.fromEntries(tabs) });
  if (!session) return html`<${Waiting} error=${error} />`;

  const shared = { id, session, params, chosen: chosen.data };
  const Tab = params.tab === "context" ? Grid : params.tab === "work" ? Work : Rows;
  return html`
    <div class=${classes("split", (params.i || params.file) && "with-panel")}>
      <div class="page">
        <${Head} session=${session} />
        <${Totals} session=${session} />
        <${Notices} session=${session} />
        ${session.series.input.length > 0 && html`<${Charts} session=${session} chosen=${chosen.data?.number} />`}
        <div class="bar">
          <${Switch} kind="tabs" name="tab" label="Parts of the session" choices=${TABS} />
          ${Tab === Grid && html`<${GridKey} />`}
          ${
            Tab === Rows &&
            html`
              <div class="tools">
                ${
                  session.lanes.length > 1 &&
                  html`
                    <${Select} name="lane" label="Lane" all="All lanes" choices=${session.lanes.slice(0, 500)} />
                  `
                }
                <${Select} name="only" label="Rows to show" all="All rows" choices=${KINDS} />
              </div>
            `
          }
        </div>
        <${Tab} ...${shared} />
      </div>
      ${
        params.i
          ? html`<${InvocationPanel} ...${shared} error=${chosen.error} onClose=${close} />`
          : params.file && html`<${StoryPanel} ...${shared} onClose=${close} />`
      }
    </div>
  `;
}
