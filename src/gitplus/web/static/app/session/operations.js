// How an operation reads.
import * as format from "app/format.js";

function lifecycle(name, { strategy, reason, beforeTokens, afterTokens, evidence }) {
  const sizes = (beforeTokens ?? afterTokens) != null;
  return [
    name,
    sizes && `${format.short(beforeTokens)} → ${format.short(afterTokens)} tokens`,
    strategy,
    reason,
    evidence,
  ];
}

const WORDINGS = {
  "tool-operation": ({ tool, result = {}, mutation, mutationEvidence }) => [
    tool.name,
    result.bytes != null && format.some(result.bytes, "byte"),
    result.truncated && "truncated",
    result.exitCode && `exit ${result.exitCode}`,
    mutation?.paths != null && `changed ${format.some(mutation.paths, "path")}${mutationEvidence ? " (derived)" : ""}`,
  ],
  "agent-operation": ({ agent }) => ["Agent run", agent?.name],
  "retrieval-diagnostic": ({ dataSource }) => ["Retrieval", dataSource, "no evidence of exposure"],
  "context-compaction": (fact) => lifecycle("Context compacted", fact),
  "context-truncation": (fact) => lifecycle("Context truncated", fact),
  "workspace-transition": ({ beforeTree, afterTree, paths, omitted }) => [
    "Workspace changed",
    `${format.oid(beforeTree, 7)} → ${format.oid(afterTree, 7)}`,
    paths && format.some(paths, "path"),
    omitted && `capped: ${format.some(omitted, "file")} omitted`,
  ],
};

export function described(operation) {
  const [name, ...details] = WORDINGS[operation.type]?.(operation) ?? [operation.type];
  const { status, errorType } = operation.outcome ?? {};
  return { name, details: details.filter(Boolean).join(" · "), error: status === "error" && (errorType ?? "error") };
}
