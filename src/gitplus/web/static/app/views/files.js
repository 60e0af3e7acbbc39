// The repository's files. A line leads to the Invocation that wrote it.
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Icon } from "app/icons.js";
import { List, useList } from "app/list.js";
import { Empty, Heading } from "app/parts.js";
import { address, go, sessionAddress } from "app/route.js";

const COLOURS = 6;

export function Files({ params: { path = "", rev, line } }) {
  const list = useList(["tree"], { path, rev }, "entries");
  const at = (to) => address(["files"], { path: to, rev });
  const names = path.split("/").filter(Boolean);
  const crumbs = names.map(
    (_, depth) => html`<a href=${at(names.slice(0, depth).join("/"))}>${names[depth - 1] ?? "Files"}</a>`,
  );
  const version = rev ? `At ${format.oid(rev)}` : "In the work tree";
  const below = `${version}. A line that an agent wrote leads to its Invocation.`;
  const name = (entry) => html`
    <${Icon} name=${entry.folder ? "folder" : "files"} />
    <a class="cut" href=${at(entry.path)}>${entry.path.split("/").pop()}</a>
  `;
  const current = (list.params?.path ?? "") === path;
  return html`
    <div class="page">
      <${Heading} title=${names.at(-1) ?? "Files"} above=${names.length > 0 && crumbs} below=${below} />
      ${
        current && list.data?.isFile
          ? html`<${Lines} key=${path + rev} path=${path} rev=${rev} line=${line} />`
          : html`
              <${List}
                list=${list}
                name="tree"
                label="Files"
                height=${32}
                columns=${[["what title", "Name", name]]}
                open=${(entry) => go(at(entry.path))}
                empty=${html`<${Empty} icon="files" title="No file is committed yet" />`}
              />
            `
      }
    </div>
  `;
}

function Lines({ path, rev, line }) {
  const list = useList(["lines"], { path, rev }, "lines");
  const sessions = list.data?.sessions ?? [];
  const target = (one) =>
    one.session ? sessionAddress(one.session, { i: one.invocation }) : one.commit && address(["commits", one.commit]);
  function origin(one) {
    const above = list.at(one.line - 2);
    const repeated = above && target(above) === target(one);
    const rank = sessions.findIndex((session) => session.id === one.session);
    const step = one.number ? `Invocation ${one.number}` : "session";
    const text = one.session
      ? `${sessions[rank].agent ?? format.sessionName(one.session)} · ${step}`
      : one.commit
        ? `${format.oid(one.commit, 7)} ${one.subject ?? ""}`
        : "Not committed";
    return html`
      <i class=${one.session ? `lane-${rank % COLOURS}` : ""} />
      ${
        target(one)
          ? html`<a class=${repeated ? "cut repeated" : "cut"} tabindex="-1" href=${target(one)}>${text}</a>`
          : !repeated && html`<span class="cut">${text}</span>`
      }
    `;
  }
  const columns = [
    ["origin", "Written by", origin],
    ["count muted", "Line", (one) => one.line],
    ["source mono", "Text", (one) => one.text],
  ];
  return html`
    <${List}
      ...${{ list, columns }}
      name="lines"
      label="Lines"
      height=${22}
      reveal=${line - 1}
      rowClass=${(one) => one.session && "written"}
      open=${(one) => target(one) && go(target(one))}
      empty=${html`
        <${Empty} icon="files" title=${list.data?.binary ? "This is not a text file" : "This file is empty"} />
      `}
    />
  `;
}
