// A view that is a heading over pages of items.
import { useAnswer } from "app/api.js";
import { html } from "app/html.js";
import { Heading, Pager, Unfetched, Waiting } from "app/parts.js";

const SIZE = 50;

/** `field` names the answer's list, and `item` draws one. `notice` says that records may not be fetched. */
export function Feed({ title, below, path, asked, field = path, params, notice, item, empty, children }) {
  const { data, error } = useAnswer([path], { ...asked, offset: params.offset, limit: SIZE });
  const items = () => html`
    <div key=${params.offset} class="scroll" tabindex="0" role="group" aria-label=${title}>
      <ul class="feed">
        ${data[field].map((one) => html`<li>${item(one, data)}</li>`)}
      </ul>
      <${Pager} size=${SIZE} total=${data.total} more=${data.more} />
    </div>
  `;
  return html`
    <div class="page">
      <${Heading} title=${title} below=${below}>${children}<//>
      <${Unfetched} notice=${notice} />
      ${data ? (data[field].length ? items() : empty) : html`<${Waiting} error=${error} />`}
    </div>
  `;
}
