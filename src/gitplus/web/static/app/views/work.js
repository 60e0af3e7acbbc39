// Tasks and decisions.
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Chip, Empty, SessionLink, Status, Switch } from "app/parts.js";
import { Feed } from "app/views/feed.js";

const STATUSES = [["", "All"], ...["open", "claimed", "closed"].map((status) => [status, format.sentence(status)])];
const TONES = { open: "unsure", claimed: "info", closed: "good" };

export const Tasks = ({ params, notice }) => html`
  <${Feed}
    ...${{ params, notice }}
    title="Tasks"
    below="What is to be done, and who has claimed it."
    path="tasks"
    asked=${{ status: params.status }}
    item=${(task) => html`<${Task} task=${task} />`}
    empty=${html`
      <${Empty} icon="tasks" title=${`No ${params.status ?? ""} task`} text="Start one with \`git+ task open\`." />
    `}
  >
    <${Switch} name="status" label="Status" choices=${STATUSES} />
  <//>
`;

function Task({ task }) {
  const untitled =
    task.text === "present" ? "Its opening cannot be relied on" : `Its text is ${format.words(task.text)}`;
  const kinds = [...new Set(task.problems.map((problem) => format.words(problem.kind)))];
  return html`
    <span class="lead"><${Status} tone=${TONES[task.status]}>${format.sentence(task.status)}<//></span>
    <div class="grow">
      <h2>
        ${task.title || html`<span class="muted">${untitled}</span>`}
      </h2>
      ${task.description && html`<p class="text">${task.description}</p>`}
      <div class="meta">
        <span class="mono">${format.sessionName(task.task)}</span>
        ${task.openedAt && html`<span>opened ${format.when(task.openedAt)}</span>`}
        ${task.claim && html`<span title=${task.claim.by}>claimed until ${format.when(task.claim.expiresAt)}</span>`}
        ${task.closed && html`<span>${task.closed.outcome}</span>`}
        ${task.parent && html`<span>part of ${format.sessionName(task.parent)}</span>`}
        ${task.children.length > 0 && html`<span>${format.some(task.children.length, "subtask")}</span>`}
        ${task.pulls.map((pull) => html`<span>${pull}</span>`)}
        ${task.sessions.map(
          (id) => html`
            <span>
              session
              <${SessionLink} id=${id} />
            </span>
          `,
        )}
        ${kinds.map((kind) => html`<${Chip} tone="warn" title="git+ verify says more">${kind}<//>`)}
      </div>
    </div>
  `;
}

export const Decisions = ({ params, notice }) => html`
  <${Feed}
    ...${{ params, notice }}
    title="Decisions"
    below="What agents asked, and what people answered."
    path="decisions"
    item=${({ session, decision }) => html`
      <span class="lead">
        <${Status} tone=${decision.chose == null ? "warn" : "good"}>
          ${decision.chose == null ? "Waiting" : "Answered"}
        <//>
      </span>
      <${Decision} decision=${decision} session=${session} />
    `}
    empty=${html`
      <${Empty}
        icon="decisions"
        title="No decision has been asked for"
        text="An agent asks with \`git+ session ask\`."
      />
    `}
  />
`;

export function Decision({ decision: { question, options, chose, note }, session }) {
  const all = chose && !options.includes(chose) ? [...options, chose] : options;
  return html`
    <div class="grow decision">
      <p class="question">
        ${question || html`<span class="muted">Its text is not here</span>`}
      </p>
      ${note && html`<p class="text">${note}</p>`}
      <div class="meta">
        ${
          all.length > 0 &&
          html`
            <span>
              ${all.map(
                (one) => html`<${Chip} tone=${one === chose && "good"} icon=${one === chose && "good"}>${one}<//>`,
              )}
            </span>
          `
        }
        ${
          session &&
          html`
            <span>
              session
              <${SessionLink} id=${session} params=${{ tab: "work" }} />
            </span>
          `
        }
        ${
          chose == null &&
          html`
            <span>
              answer with
              <code>git+ session answer</code>
            </span>
          `
        }
      </div>
    </div>
  `;
}
