// The answers inside an exported file, paged and filtered as the server would.
const held = document.getElementById("recorded");

export const recorded = held && JSON.parse(held.textContent);
export const withoutContent = recorded?.content === false;

export function recordedAnswer(parts, { offset = 0, limit, lane, only, path, before = "", after = "" }) {
  const [kind, name] = parts[0] === "diff" ? ["diff", `${before}/${after}`] : [parts[2], parts[3] ?? path];
  const numbered = kind === "invocations" && /^\d+$/.test(name) && recorded.numbers[name - 1];
  const answer = recorded.answers[name === undefined ? kind : `${kind}/${numbered || name}`];
  if (!answer) throw { problem: "This file does not hold that", remedy: "Run `git+ ui` in the repository." };
  if (kind !== "rows" && kind !== "files") return answer;
  const found = answer[kind].filter((row) => (!lane || row.lane === lane) && (!only || row.tags.includes(only)));
  return { ...answer, [kind]: found.slice(offset, offset + limit), total: found.length };
}
