"""Specification 1's example: a test file is in context, falls out at a compaction, and is missing at the edit."""

TEST, SOURCE = "tests/auth.test.ts", "src/auth.ts"
FILES = {
    TEST: """import { expect, test } from "vitest";
import { verifyToken } from "../src/auth";

test("rejects a token that has expired", () => {
  expect(verifyToken({ expiresAt: 1 }, 2)).toBe(false);
});

test("accepts a token in its last second", () => {
  expect(verifyToken({ expiresAt: 2 }, 2)).toBe(true);
});
""",
    SOURCE: """export function verifyToken(token: { expiresAt: number }, now: number): boolean {
  return now <= token.expiresAt;
}
""",
}
THINKING = 0.03
"""Seconds for the model server to wait, so that file times can tell an edit from the request before it."""
EDIT = f"echo '// TODO: expiry' >> {TEST}"
SUMMARY = "The tests of the token's expiry were read, and one of them needs a note."


def check(gitplus_json, gitplus_text, commit):
    """The audit shows the file present, the compaction, the file absent, the edit and the commit, in that order."""
    audit = gitplus_json("session", "show", "--audit", "--file", TEST)
    story = audit["file"]["events"]
    assert [event["kind"] for event in story] == ["shown", "compaction", "dropped", "edited", "committed"], story
    shown, compaction, dropped, edited, committed = story
    assert shown["whole"]
    assert 0.9 < compaction["inputPressure"] <= 1
    assert (edited["invocation"], edited["context"]) == (dropped["invocation"], "absent")
    assert committed["commit"] == f"sha1:{commit}"

    contexts = [row["context"] for row in audit["invocations"]]
    assert contexts[shown["number"] - 1]["entered"] == [TEST]
    assert contexts[dropped["number"] - 1]["left"] == [TEST]
    (row,) = audit["files"]
    assert (row["path"], [cells["first"] + 1 for cells in row["shown"]]) == (TEST, [shown["number"]])
    assert row["shown"][0]["changedSince"]
    assert row["shown"][0]["last"] < row["edits"][0]["after"] == dropped["number"] - 1
    assert audit["coverage"] == "complete"

    text = gitplus_text("session", "show", "--audit")
    steps = [f"entered    {TEST}", "context compaction", f"left       {TEST}", f"edited     {TEST} (not in context)"]
    assert sorted(steps, key=text.index) == steps
    assert max(map(len, text.splitlines())) <= 80
    return audit
