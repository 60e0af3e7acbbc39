import sys
from pathlib import Path

import pytest

from demo.model_server import ModelServer
from tests.shown.example import THINKING


class Project:
    """A sandbox with committed files, in which programs run under the tap against a scripted server."""

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def write(self, files):
        for name, text in files.items():
            (self.sandbox.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.sandbox.repo / name).write_bytes(text.encode() if isinstance(text, str) else text)

    def commit(self, files=None):
        self.write(files or {})
        self.sandbox.git("add", "-A")
        self.sandbox.git("commit", "-qm", "Change")
        return self.sandbox.git("rev-parse", "HEAD")

    def tap(self, script, *arguments):
        """Every provider's variable leads to the scripted server, so that nothing can leave this machine."""
        with ModelServer(script) as self.server:
            self.server.thinking_seconds = THINKING
            url = self.server.url
            env = {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url, "GOOGLE_GEMINI_BASE_URL": url}
            env["OPENAI_API_KEY"] = "sk-made-up-CANARY-0123456789abcdefghij"
            return self.sandbox.gitplus("run", "--tap", "--", sys.executable, *arguments, env=env)

    def plain_agent(self, script):
        return self.tap(script, Path(__file__).with_name("plain_agent.py"), "Fix it, CANARY-prompt")


@pytest.fixture
def project(sandbox):
    return Project(sandbox)
