// Asks the server, and asks again when the repository changes. An exported file holds its answers itself.
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { shared } from "app/html.js";
import { recorded, recordedAnswer } from "app/recorded.js";
import { query } from "app/route.js";

const PULSE_MS = 200;
const RETRY_MS = 1500;
const STOPPED = { problem: "The server has stopped", remedy: "Run `git+ ui` again, and open the address it prints." };

const version = shared(null);
export const connection = shared("live");
export const reading = shared(null);

// The token leaves the address bar, so that an address can be shown or passed on.
const given = !recorded && new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.token = given;
  history.replaceState(null, "", location.pathname + location.hash);
}

export async function ask(parts, params = {}) {
  if (recorded) return recordedAnswer(parts, params);
  const url = `/api/${parts.map(encodeURIComponent).join("/")}?${query(params)}`;
  const response = await fetch(url, { headers: { Authorization: `Bearer ${localStorage.token}` } }).catch(() => {
    throw STOPPED;
  });
  if (response.ok) return response.json();
  throw { status: response.status, ...(await response.json().catch(() => STOPPED)) };
}

/** Have the server check a session that is about to be opened. */
export const readAhead = (session) => ask(["sessions", session, "rows"], { limit: 1 }).catch(() => {});

/** Resolves once the repository's version is known, and goes on asking while the page is in sight. */
export async function followChanges() {
  try {
    if (!document.hidden || !version.get()) {
      const pulse = await ask(["pulse"]);
      version.set(pulse.version);
      reading.set(pulse.reading ?? null);
      connection.set("live");
    }
  } catch (error) {
    connection.set(error.status === 401 ? "locked" : "stopped");
  }
  setTimeout(followChanges, connection.get() === "live" ? PULSE_MS : RETRY_MS);
}

/**
 * The answer for `parts`, or nothing if they are null. While other parameters load, the last answer stays.
 * One request is under way at a time and none is cancelled, so a busy agent cannot starve the page.
 */
export function useAnswer(parts, params = {}, { live = true, keep = false } = {}) {
  const [state, setState] = useState({});
  const own = useRef({}).current;
  const path = JSON.stringify(parts);
  const now = version.use();
  own.wanted = { parts, params, path, key: `${path} ${query(params)} ${live && now}` };

  useLayoutEffect(async () => {
    if (own.busy) return;
    own.busy = true;
    while (!own.gone && own.wanted.parts && own.done !== own.wanted.key) {
      const { parts, params, path, key } = own.wanted;
      const result = await ask(parts, params).then(
        (data) => ({ data }),
        (error) => ({ error }),
      );
      own.done = key;
      setState((last) => (result.error === STOPPED && last.path === path ? last : { ...result, params, path }));
    }
    own.busy = false;
  }, [own.wanted.key]);
  useEffect(() => () => (own.gone = true), []);

  return parts && (keep || state.path === path) ? state : {};
}
