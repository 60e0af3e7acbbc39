// gh-aw's `logSpan`, handed over to Git+.
"use strict";

const { handOver } = require("./send_otlp_span.cjs");

async function logSpan(tool, attributes = {}, options = {}) {
  handOver({ call: "span", tool, attributes: attributes ?? {}, options: options ?? {} });
}

module.exports = { logSpan };
