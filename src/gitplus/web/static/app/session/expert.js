// What only an expert needs: OpenTelemetry's ids, and the signed bytes.
import { useState } from "preact/hooks";
import { useAnswer } from "app/api.js";
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Icon } from "app/icons.js";
import { Status, Waiting } from "app/parts.js";
import { Fact } from "app/session/facts.js";

export function Expert({ id, row, capture }) {
  const ids = {
    "Trace id": capture.traceId,
    "Span id": capture.spanId,
    "Parent span": capture.parentSpanId,
    "Response id": row.runtime?.response?.id,
    "Request id": row.runtime?.response?.requestId,
    Conversation: row.runtime?.conversation?.externalId,
    Producer: capture.producer,
    Mapping: [capture.mapping, capture.adherence].filter(Boolean).join(" · "),
    Semconv: capture.semconv?.revision,
    "Context Pack": row.context?.pack,
    "Render digest": row.context?.renderDigest,
  };
  return html`
    <details class="section expert">
      <summary>Expert: ids and signed records</summary>
      ${
        row.traceUrl &&
        html`
          <a class="button" href=${row.traceUrl} target="_blank" rel="noreferrer">
            <${Icon} name="out" />
            Open trace
          </a>
        `
      }
      ${Object.entries(ids).map(([label, value]) => html`<${Fact} label=${label} mono>${value}<//>`)}
      ${row.records.map((record) => html`<${Record} key=${record} id=${id} record=${record} />`)}
    </details>
  `;
}

function Record({ id, record }) {
  const [opened, setOpened] = useState(false);
  const { data, error } = useAnswer(opened ? ["sessions", id, "records", record] : null);
  const body = () => html`
    <div class="inset">
      <${Fact} label="Record" mono>${data.record}<//>
      <${Fact} label="Verdict">
        <${Status} tone=${data.verdict === "verified" ? "good" : "warn"}>${format.words(data.verdict)}<//>
      <//>
      <${Fact} label="Signer" mono>${data.signers.join(" ")}<//>
    </div>
    <pre class="code" tabindex="0" role="group" aria-label="Signed bytes">${data.payload + "\n" + data.signatures}</pre>
  `;
  return html`
    <details class="diff" onToggle=${(event) => setOpened(event.target.open)}>
      <summary>
        Signed record
        <span class="mono muted">${format.oid(record)}</span>
      </summary>
      ${opened && (data ? body() : html`<${Waiting} error=${error} />`)}
    </details>
  `;
}
