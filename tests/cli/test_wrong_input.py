"""What a careless user types ends in a message. The sandbox fails any run that ends in a traceback."""

import os

import pytest

NOT_UTF8 = "caf\udce9"


@pytest.fixture
def used(sandbox):
    sandbox.gitplus("session", "open", "--session", "s", "--prompt", "Keep this")
    return sandbox


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["redact", "", "--session", "s", "--reason", "one record"], "it is empty"),
        (["session", "produce", "--session", "", "--note", "n"], "it is empty"),
        (["gc", "--older-than", "6M"], "could be minutes or months"),
        (["why", "--json", "--agent-trace"], "--json and --agent-trace"),
        (["verify", " "], "it is empty"),
        (["trace", "record", "--session="], "it is empty"),
        (["knowledge", "new", "note", "--title", NOT_UTF8], "not UTF-8"),
        (["knowledge", "check", "--bundle", "mistyped"], "mistyped holds no Concept"),
        (["policy", "check", "mian..HEAD"], "mian..HEAD"),
        (["hub", "grant", "~nobody-at-all/key.pub"], "~nobody-at-all/key.pub"),
    ],
)
def test_it_is_refused_and_nothing_is_written(used, arguments, message):
    before = used.git("for-each-ref")
    assert message in used.gitplus(*arguments, status=2).stderr
    assert used.git("for-each-ref") == before
    assert used.git("status", "--porcelain") == ""


@pytest.mark.parametrize("command", ["session list", "usage --csv", "export --html"])
def test_output_that_goes_nowhere(used, command):
    assert used.run("sh", "-c", f"git+ {command} >&- <&-").stderr == ""
    reading, writing = os.pipe()
    os.close(reading)
    with used.start("git+", *command.split(), stdout=writing) as process:
        os.close(writing)
        assert (process.stderr.read(), process.wait()) == ("", 141)
    if os.path.exists("/dev/full"):
        [said] = used.run("sh", "-c", f"git+ {command} >/dev/full", status=1).stderr.splitlines()
        assert said.endswith("No space left on device")


@pytest.mark.parametrize("command", ["why loop/x", "usage --repo loop", "knowledge new x --bundle loop"])
def test_a_link_that_leads_to_itself(sandbox, command):
    (sandbox.repo / "loop").symlink_to("loop")
    done = sandbox.gitplus(*command.split(), status=None)
    assert (done.returncode in (1, 2), "loop" in done.stderr) == (True, True)
