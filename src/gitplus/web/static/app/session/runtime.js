// The Runtime and Attempts sections of the Invocation panel.
import * as format from "app/format.js";
import { html } from "app/html.js";
import { Status } from "app/parts.js";
import { Fact, Section, ifKnown } from "app/session/facts.js";

export function Runtime({ row: { runtime, cost, evidence } }) {
  if (!runtime) return html`<${Section} title="Runtime"><p class="aside">The call never reported.</p><//>`;
  const { model = {}, usage = {}, outcome = {}, timing = {} } = runtime;
  const differ = model.requested !== model.response;
  const tokens = (label, count) =>
    html`<${Fact} label=${label} evidence=${evidence.usage}>${ifKnown(count, format.number)}<//>`;
  const part = (label, count) => count > 0 && tokens(html`<span class="part">${label}</span>`, count);
  return html`
    <${Section} title="Runtime">
      ${
        runtime.aggregate && html`<p class="aside">An agent’s totals, standing in for calls that were not reported.</p>`
      }
      <${Fact} label="Operation" evidence="reported">
        ${[runtime.operation?.name, model.provider].filter(Boolean).join(" · ")}
      <//>
      <${Fact} label=${differ ? "Requested" : "Model"} evidence=${evidence.model}>${model.requested}<//>
      <${Fact} label="Responded" evidence=${evidence.model}>${differ && model.response}<//>
      ${tokens("Input", usage.inputTokens)}${part("cache read", usage.cacheReadInputTokens)}
      ${part("cache write", usage.cacheWriteInputTokens)}${tokens("Output", usage.outputTokens)}
      ${part("reasoning", usage.reasoningOutputTokens)}
      <${Fact} label="Estimated by">${usage.source === "estimated" && (usage.estimator ?? "an unnamed estimator")}<//>
      <${Fact} label="Cost" evidence=${evidence.cost}>
        ${
          cost &&
          html`
            ${format.dollars(cost.usd)}${" "}
            <span class="muted">${cost.source}</span>
          `
        }
      <//>
      <${Fact} label="Finish" evidence="reported">${runtime.response?.finishReasons?.join(", ")}<//>
      <${Fact} label="Outcome" evidence=${evidence.outcome}>
        ${
          (outcome.errorType || outcome.status === "ok" || outcome.status === "error") &&
          html`<${Outcome} ...${outcome} />`
        }
      <//>
      <${Fact} label="Latency" evidence=${evidence.timing}>${ifKnown(timing.latencyMs, format.duration)}<//>
      <${Fact} label="First chunk" evidence=${evidence.timing}>${ifKnown(timing.firstChunkMs, format.duration)}<//>
    <//>
  `;
}

function Outcome({ status, errorType }) {
  const tone = status === "ok" ? "good" : status === "unset" ? "unsure" : "bad";
  const name = status === "ok" ? "success" : status === "unset" ? "status not reported" : status;
  return html`<${Status} tone=${tone}>${name}${errorType && `: ${errorType}`}<//>`;
}

/** A lone attempt that did not fail adds nothing to the outcome. */
export function Attempts({ row: { runtime, evidence } }) {
  const attempts = runtime?.attempts ?? [];
  if (attempts.length < 2 && attempts.every((one) => ["ok", "unset"].includes(one.status))) return null;
  return html`
    <${Section} title="Attempts">
      ${attempts.map(
        (one) => html`
          <${Fact} label=${`Attempt ${one.index}`} evidence=${evidence.attempts}><${Outcome} ...${one} /><//>
        `,
      )}
    <//>
  `;
}
