// The frame around every view.
import { render } from "preact";
import { useRef } from "preact/hooks";
import { connection, followChanges, readAhead, useAnswer } from "app/api.js";
import * as format from "app/format.js";
import { html, shared } from "app/html.js";
import { Icon } from "app/icons.js";
import { Shortcuts, useKeys } from "app/keys.js";
import { Empty, Notice, Prose, Status } from "app/parts.js";
import { recorded } from "app/recorded.js";
import { address, go, route } from "app/route.js";
import { switchTheme } from "app/theme.js";

/** A view whose module loads when it is first shown. */
function lazy(module, name) {
  const view = shared(null);
  return (props) => {
    const View = view.use();
    if (!View) import(`app/${module}.js`).then((loaded) => view.set(loaded[name]), console.warn);
    return View && html`<${View} ...${props} />`;
  };
}

const Session = lazy("session/page", "Session");
const PLANES = {
  Audit: {
    sessions: lazy("views/sessions", "Sessions"),
    usage: lazy("views/usage", "Usage"),
    compare: lazy("views/compare", "Compare"),
  },
  Work: {
    commits: lazy("views/commits", "Commits"),
    files: lazy("views/files", "Files"),
    tasks: lazy("views/work", "Tasks"),
    decisions: lazy("views/work", "Decisions"),
  },
  Knowledge: { concepts: lazy("views/knowledge", "Concepts"), memory: lazy("views/knowledge", "Memory") },
};
const VIEWS = new Map([...Object.values(PLANES).flatMap(Object.entries), ["search", lazy("views/search", "Search")]]);
const ONE_OF = new Map(Object.entries({ sessions: Session, commits: lazy("views/commits", "Commit") }));
const JUMPS = { s: "sessions", u: "usage", c: "commits", f: "files", t: "tasks", k: "concepts" };
const ADDRESS = "Open the address that `git+ ui` printed. Each start makes a new token.";

const Brand = ({ children }) => html`
  <div class="brand">
    <span class="logo" aria-hidden="true">+</span>
    <b>Git+</b>
    <span class="cut">${children}</span>
  </div>
`;

function Controls() {
  const dialog = useRef();
  const help = () => dialog.current.showModal();
  useKeys({ t: switchTheme, "?": help });
  return html`
    <button class="plain" aria-label="Light or dark" title="Light or dark (t)" onClick=${switchTheme}>
      <${Icon} name="theme" />
    </button>
    <button class="plain wide" aria-label="Keyboard shortcuts" title="Keyboard shortcuts (?)" onClick=${help}>
      <${Icon} name="keys" />
    </button>
    <${Shortcuts} dialog=${dialog} />
  `;
}

function Sidebar({ view, name, state }) {
  const search = useRef();
  const jumps = Object.entries(JUMPS).map(([key, to]) => [`g ${key}`, () => go(address([to]))]);
  useKeys({ "/": () => search.current.select(), ...Object.fromEntries(jumps) });
  function press({ key, target }) {
    if (key === "Enter") go(address(["search"], { q: target.value }));
    if (key === "Enter" || key === "Escape") target.blur();
  }
  const link = (to) => html`
    <a href=${address([to])} aria-current=${to === view && "page"}>
      <${Icon} name=${to} />
      ${format.sentence(to)}
    </a>
  `;
  return html`
    <header class="sidebar">
      <${Brand}>${name}<//>
      <label class="field" role="search">
        <${Icon} name="search" />
        <input ref=${search} type="search" placeholder="Search" aria-label="Search everything" onKeyDown=${press} />
        <kbd class="wide" aria-hidden="true">/</kbd>
      </label>
      <nav aria-label="Views">
        ${Object.entries(PLANES).map(
          ([plane, views]) => html`
            <p class="plane">${plane}</p>
            ${Object.keys(views).map(link)}
          `,
        )}
      </nav>
      <div class="foot">
        <span role="status"><${Status} tone=${state === "live" ? "good" : "bad"}>${format.sentence(state)}<//></span>
        <${Controls} />
      </div>
    </header>
  `;
}

function Served() {
  const [{ parts, params }, state] = [route.use(), connection.use()];
  const [view = "sessions", id] = parts;
  const place = useAnswer(["repository"]).data;
  const View = id ? ONE_OF.get(view) : VIEWS.get(view);
  const body =
    state === "locked"
      ? html`<${Empty} icon="warn" title="This page needs its token" text=${ADDRESS} />`
      : View
        ? html`<${View} key=${`${view}/${id}`} id=${id} params=${params} notice=${place?.notice} />`
        : html`<${Empty} title="Nothing is at this address" text="Choose a view from the menu." />`;
  return html`
    <div class="frame">
      <${Sidebar} view=${view} name=${place?.name} state=${state} />
      <main>
        ${
          state === "stopped" &&
          html`
            <${Notice} tone="bad" title="The server has stopped, so this page is not current.">
              <${Prose} text=${ADDRESS} />
            <//>
          `
        }
        ${body}
      </main>
    </div>
  `;
}

const Exported = () => html`
  <div class="frame exported">
    <header class="banner">
      <${Brand}>
        Exported ${format.time(recorded.at)}, ${recorded.content ? "with" : "without"} prompts and files. Signatures
        were checked then, not by this page.
      <//>
      <${Controls} />
    </header>
    <main><${Session} id=${recorded.session} params=${route.use().params} /></main>
  </div>
`;

if (!recorded) {
  const [view, id] = route.get().parts;
  if (view === "sessions" && id) readAhead(id);
  await followChanges();
}
render(html`<${recorded ? Exported : Served} />`, document.body.appendChild(document.createElement("div")));
