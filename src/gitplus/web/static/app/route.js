// Every view is an address after the "#", which also works in an exported file.
import { shared } from "app/html.js";

export const query = (params) =>
  new URLSearchParams(Object.entries(params).filter(([, value]) => value || value === 0)).toString();

function parse() {
  const [path, search] = location.hash.slice(1).split(/\?(.*)/s);
  // Unlike decodeURIComponent, this never throws.
  const parts = path.split("/").map((part) => new URLSearchParams("p=" + part.replaceAll("+", "%2B")).get("p"));
  return { parts: parts.filter(Boolean), params: Object.fromEntries(new URLSearchParams(search)) };
}

export const route = shared(parse());
addEventListener("hashchange", () => route.set(parse()));

export function address(parts, params = {}) {
  const search = query(params);
  return "#/" + parts.map(encodeURIComponent).join("/") + (search && "?" + search);
}

export const sessionAddress = (id, params) => address(["sessions", id], params);

/** This view's address, with some parameters changed. */
export const here = (changes) => address(route.get().parts, { ...route.get().params, ...changes });

export function go(to) {
  location.hash = to;
}

/** Change parameters without adding a step to the Back button. */
export function adjust(changes) {
  history.replaceState(null, "", here(changes));
  route.set(parse());
}
