"""How to make each real coding agent talk to the scripted model server, and to nothing else."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from demo.model_server import Reply, Tool
from demo.workspace import Workspace

INSTALLED = Path(os.environ.get("GITPLUS_TEST_AGENTS") or Path(__file__).parents[2] / "build" / "agents").resolve()
PROGRAMS = INSTALLED / "node_modules" / ".bin"

CANARY = "CANARY"
"""In every prompt, output, tool result, error text and key of these runs."""
KEY = f"sk-made-up-{CANARY}-0123456789abcdefghij"
PROMPT = f"Read the notes, {CANARY}-prompt"
LAST_WORDS = f"Finished-{CANARY}-output"
NOTES = "src/notes.txt"


@dataclass(frozen=True)
class Agent:
    """`unreported` names the facts of the server's ledger that the agent's telemetry does not hold."""

    name: str
    configure: Callable[[Workspace, str], None]
    read: Callable[[str], Tool]
    headless_word: str = "-p"
    unreported: tuple[str, ...] = ()

    @property
    def headless(self):
        return self.headless_word, PROMPT

    def script(self, workspace):
        """A tool call, a refusal that the agent retries, and an answer."""
        return [
            Reply(f"Reading, {CANARY}-output", tool=self.read(str(workspace.repo / NOTES))),
            Reply(f"Overloaded, {CANARY}-error", status=503),
            Reply(LAST_WORDS),
        ]

    def prepare(self, workspace, url):
        """The model server is also the proxy, so whatever else the agent would fetch is refused on loopback."""
        workspace.env |= {"HTTP_PROXY": url, "HTTPS_PROXY": url, "npm_config_offline": "true"}
        workspace.env["TMPDIR"] = str(workspace.root / "tmp")
        (workspace.root / "tmp").mkdir(exist_ok=True)
        workspace.env["PATH"] = os.pathsep.join([str(PROGRAMS), workspace.env["PATH"]])
        self.configure(workspace, url)


def new_workspace(root):
    return Workspace(root.resolve(), {NOTES: f"{CANARY}-tool-result {KEY}\n"})


def _claude(workspace, url):
    workspace.env |= {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_AUTH_TOKEN": KEY,
        "ANTHROPIC_MODEL": "claude-sonnet-4-6",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        # These two make calls after the last answer, which an exit would cut off unreported.
        "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
        "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1",
    }
    state = {"hasCompletedOnboarding": True, "projects": {str(workspace.repo): {"hasTrustDialogAccepted": True}}}
    workspace.write(workspace.home / ".claude.json", json.dumps(state))


def _codex(workspace, url):
    workspace.env["SCRIPTED_KEY"] = KEY
    config = f"""
        model = "scripted-1"
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        features.plugins = false
        projects."{workspace.repo}".trust_level = "trusted"
        model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", env_key = "SCRIPTED_KEY" }}
    """
    workspace.write(workspace.home / ".codex" / "config.toml", config)


def _gemini(workspace, url):
    workspace.env |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    settings = {
        "model": {"name": "gemini-2.5-pro"},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    workspace.write(workspace.home / ".gemini" / "settings.json", json.dumps(settings))


def _copilot(workspace, url):
    workspace.env |= {
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_MODEL": "gpt-4.1",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
    }


def _opencode(workspace, url):
    config = {
        "model": "anthropic/claude-sonnet-4-6",
        "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": KEY}}},
    }
    workspace.env |= {
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_DISABLE_AUTOUPDATE": "true",
        "OPENCODE_DISABLE_MODELS_FETCH": "true",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "true",
    }


AGENTS = {
    agent.name: agent
    for agent in (
        Agent("claude", _claude, lambda path: Tool("Read", {"file_path": path})),
        Agent("codex", _codex, lambda path: Tool("exec_command", {"cmd": f"cat {path}"}), "exec", ("response_model",)),
        Agent("gemini", _gemini, lambda path: Tool("read_file", {"file_path": path})),
        Agent("copilot", _copilot, lambda path: Tool("view", {"path": path}), unreported=("response_model",)),
        Agent("opencode", _opencode, lambda path: Tool("read", {"filePath": path}), "run"),
    )
}
