// gh-aw's calls for building and sending spans. Building is done here; filtering, mirroring and sending are Git+'s.
"use strict";

const { spawnSync } = require("node:child_process");
const { randomBytes } = require("node:crypto");

// Never throws: telemetry does not fail a step.
function handOver(call) {
  try {
    const done = spawnSync(process.env.GITPLUS_PYTHON || "python3", ["-I", "-m", "gitplus.workflow.runtime.relay"], {
      input: JSON.stringify(call, (_, value) => (typeof value === "bigint" ? String(value) : value)),
      stdio: ["pipe", "pipe", "inherit"],
      maxBuffer: 2 ** 25,
      timeout: 30_000,
    });
    return JSON.parse(done.stdout);
  } catch {
    console.warn("git+: a custom span was lost, since it could not be handed to Git+");
    return null;
  }
}

const isId = (digits) => (id) => typeof id === "string" && id.length === digits && /^(?!0+$)[0-9a-f]+$/.test(id);
const toNanoString = (ms) => String(BigInt(Math.floor(ms)) * 1_000_000n);

function buildAttr(key, given) {
  const numeric = Number.isInteger(given) ? "intValue" : "doubleValue";
  const kind = { boolean: "boolValue", number: numeric }[typeof given];
  return { key, value: kind ? { [kind]: given } : { stringValue: String(given) } };
}

function buildOTLPSpan({ traceId, spanId, parentSpanId, spanName, startMs, endMs, kind = 1, ...rest }) {
  return {
    traceId,
    spanId,
    parentSpanId: parentSpanId || undefined,
    name: spanName,
    kind,
    startTimeUnixNano: toNanoString(startMs),
    endTimeUnixNano: toNanoString(endMs),
    status: { code: rest.statusCode, message: rest.statusMessage || undefined },
    attributes: rest.attributes,
    events: rest.events,
  };
}

function buildOTLPBatchPayload({ serviceName, scopeVersion, resourceAttributes = [], spans }) {
  const resource = { attributes: [buildAttr("service.name", serviceName || "gh-aw"), ...resourceAttributes] };
  return { resourceSpans: [{ resource, scopeSpans: [{ scope: { name: "gh-aw", version: scopeVersion }, spans }] }] };
}

async function sendOTLPToAllEndpoints(endpoints, payload, options) {
  const urls = (endpoints ?? []).map((endpoint) => endpoint?.url).filter(Boolean);
  handOver({ call: "send", urls, payload, mirrored: Boolean(options?.skipJSONL) });
}

module.exports = {
  SPAN_KIND_INTERNAL: 1,
  SPAN_KIND_SERVER: 2,
  SPAN_KIND_CLIENT: 3,
  SPAN_KIND_PRODUCER: 4,
  SPAN_KIND_CONSUMER: 5,
  OTEL_JSONL_PATH: `${process.env.GITPLUS_WORKFLOW_DIR || "/tmp/gh-aw"}/otel.jsonl`,
  handOver,
  isValidTraceId: isId(32),
  isValidSpanId: isId(16),
  generateTraceId: () => randomBytes(16).toString("hex"),
  generateSpanId: () => randomBytes(8).toString("hex"),
  toNanoString,
  buildAttr,
  buildOTLPSpan,
  buildOTLPBatchPayload,
  buildOTLPPayload: (options) => buildOTLPBatchPayload({ ...options, spans: [buildOTLPSpan(options)] }),
  sanitizeOTLPPayload: (payload) => handOver({ call: "sanitize", payload }) ?? { resourceSpans: [] },
  appendToOTLPJSONL: (payload) => void handOver({ call: "mirror", payload }),
  // A step sees only the primary endpoint, which stands for all of them.
  parseOTLPEndpoints: () => [{ url: process.env.OTEL_EXPORTER_OTLP_ENDPOINT }].filter(({ url }) => url),
  sendOTLPToAllEndpoints,
  sendOTLPSpan: (url, payload, options) => sendOTLPToAllEndpoints([{ url }], payload, options),
};
