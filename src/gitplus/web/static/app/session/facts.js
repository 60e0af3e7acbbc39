// The labelled values of a panel, each with the class of its evidence.
import { toChildArray } from "preact";
import { html } from "app/html.js";

const EVIDENCE = {
  observed: "Measured directly, by Git+ or the harness.",
  reported: "Supplied by the provider, the agent or its instrumentation.",
  derived: "Worked out from other values.",
};

export const Evidence = ({ kind }) =>
  kind && html`<span class=${`evidence ${kind}`} title=${EVIDENCE[kind]}>${kind}</span>`;

/** Left out when its value is unknown. */
export const Fact = ({ label, evidence, mono, children }) =>
  toChildArray(children).some((child) => child !== "") &&
  html`
    <div class="fact">
      <span class="label">${label}</span>
      <span class=${mono ? "value mono" : "value"}>${children}</span>
      <${Evidence} kind=${evidence} />
    </div>
  `;

export const Section = ({ title, children }) => html`
  <section class="section">
    <h3>${title}</h3>
    ${children}
  </section>
`;

/** `format` of a value, or nothing if it is unknown. */
export const ifKnown = (value, format) => (value == null ? null : format(value));
