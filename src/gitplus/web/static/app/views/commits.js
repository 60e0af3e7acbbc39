// Commits, and the sessions and Invocations that each came from.
import { useAnswer } from "app/api.js";
import { Diff, verb } from "app/diff.js";
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Chip, Empty, Heading, Notice, Pager, Prose, SessionLink, Waiting } from "app/parts.js";
import { address, sessionAddress } from "app/route.js";
import { FINDINGS } from "app/session/story.js";
import { Feed } from "app/views/feed.js";

const FILES_A_PAGE = 50;
const EVIDENCE = {
  recorded: "A signed record lists this commit.",
  trailer: "The commit’s message names the session.",
  matched: "The lines match those that the session wrote.",
};

const Evidence = ({ link, possible }) => html`
  <${Chip} tone=${possible ? "warn" : "info"} title=${EVIDENCE[link.evidence]}>
    ${possible ? "possible" : link.evidence}
  <//>
`;

const Linked = ({ link, possible }) => html`
  <span>
    session
    <${SessionLink} id=${link.id} />
    <${Evidence} link=${link} possible=${possible} />
  </span>
`;

export const Commits = ({ params, notice }) => html`
  <${Feed}
    ...${{ params, notice }}
    title="Commits"
    below="The history of what is checked out, with the sessions that wrote it."
    path="commits"
    item=${(commit) => html`
      <span class="lead mono muted">${format.oid(commit.id)}</span>
      <div class="grow">
        <a class="question" href=${address(["commits", commit.id])}>${commit.subject || "(no message)"}</a>
        <div class="meta">
          <span>${commit.author}</span>
          <span>${format.when(commit.at)}</span>
          ${commit.sessions.map((link) => html`<${Linked} link=${link} />`)}
          ${commit.possible?.map((link) => html`<${Linked} link=${link} possible />`)}
        </div>
      </div>
    `}
    empty=${html`<${Empty} icon="commits" title="No commit yet" text="Commits appear here as they are made." />`}
  />
`;

export function Commit({ id, params, notice }) {
  const { data, error } = useAnswer(["commits", id], { offset: params.offset, limit: FILES_A_PAGE });
  if (!data) return html`<${Waiting} error=${error} />`;
  const none = notice ? `${notice.problem}. ${notice.remedy}` : "No recorded session is known to have written it.";
  const below = html`
    <b>${data.author}</b>
    <span>${format.time(data.at)}</span>
    <span class="mono">${data.id}</span>
  `;
  return html`
    <div class="page">
      <${Heading} title=${data.subject || "(no message)"} below=${below} />
      <div class="scroll ruled" tabindex="0" role="group" aria-label="Commit">
        <div class="reading wide-reading">
          <section>
            <h2>Where it came from</h2>
            ${data.sessions.map((account) => html`<${Account} account=${account} />`)}
            ${data.possible.map((account) => html`<${Account} account=${account} possible />`)}
            ${!data.sessions.length && !data.possible.length && html`<${Notice}><${Prose} text=${none} /><//>`}
          </section>
          <section>
            <h2>${format.some(data.total, "file")}</h2>
            ${data.files.map(
              (file, index) => html`<${File} key=${file.path} file=${file} commit=${data.id} open=${index < 8} />`,
            )}
            <${Pager} size=${FILES_A_PAGE} total=${data.total} />
          </section>
        </div>
      </div>
    </div>
  `;
}

function Account({ account, possible }) {
  const steps = account.steps?.filter((step) => step.number) ?? [];
  return html`
    <div class="card">
      <a class="question" href=${sessionAddress(account.id)}>
        ${account.title ?? `Session ${format.sessionName(account.id)}`}
      </a>
      <div class="meta">
        <${Evidence} link=${account} possible=${possible} />
        ${account.agent && html`<b>${account.agent}</b>`}
        ${account.models?.map((model) => html`<span>${model}</span>`)}
        ${account.linesAdded != null && html`<span>${format.some(account.linesAdded, "line")}</span>`}
        ${account.usage && html`<span>${format.cost(account.usage)} for the session</span>`}
        ${steps.map(
          (step) => html`
            <span>
              <a href=${sessionAddress(account.id, { i: step.invocation })}>Invocation ${step.number}</a>
              ${step.tools?.join(", ")}
            </span>
          `,
        )}
      </div>
      ${account.doubts?.map((doubt) => html`<p class="reason"><${Prose} text=${doubt.text} /></p>`)}
    </div>
  `;
}

function File({ file, commit, open }) {
  const story = ({ session, finding }) => {
    const [tone, sentence] = FINDINGS[finding] ?? FINDINGS.unknown;
    const link = html`<a href=${sessionAddress(session, { tab: "context", file: file.path })}>See its story</a>`;
    return tone === "warn"
      ? html`<${Notice} tone="warn" title=${sentence}>${link}<//>`
      : html`<p class="aside">${sentence} ${link}</p>`;
  };
  return html`
    <div class="file">
      <div class="line">
        ${
          file.after
            ? html`
                <a class="mono" href=${address(["files"], { path: file.path, rev: commit })}>${file.path}</a>
              `
            : html`<span class="mono">${file.path}</span>`
        }
      </div>
      ${file.stories.map(story)}
      <${Diff} ...${file} summary=${format.sentence(verb(file.before, file.after))} open=${open} />
    </div>
  `;
}
