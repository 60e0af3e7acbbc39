"""A workflow's contract: its settings, its identity and its own variables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gitplus.workflow.contract import variables
from gitplus.workflow.contract.settings import Settings, resolve
from gitplus.workflow.contract.sources import Source, load
from gitplus.workflow.contract.table import Table
from gitplus.workflow.contract.variables import Identity
from gitplus.workflow.names import IF_MISSING

DEFAULT_ENGINE = "copilot"


@dataclass(frozen=True)
class Contract:
    settings: Settings
    identity: Identity
    env: dict[str, Any]

    @classmethod
    def of_markdown(cls, sources: Sequence[Source]) -> "Contract":
        """The contract of a Markdown workflow, given with its imports."""
        main, settings = sources[0], resolve([source.front for source in sources])
        heading = re.search(r"^# +(.+)$", main.body, re.MULTILINE)
        name = main.front.text("name") or (heading[1].strip() if heading and "${{" not in heading[1] else "")
        identity = Identity.of(main.path, name, engine_of(sources).text("id") or DEFAULT_ENGINE)
        return cls(settings, identity, _merged_env(sources))._with_notices(main.path)

    @classmethod
    def of_actions(cls, path: Path, workflow: Table, config: Path | None) -> "Contract":
        """The contract of an Actions file: the settings in `config`, or else those that its `env` holds."""
        env, notices = workflow.table("env"), list[str]()
        fronts = [source.front for source in load(config)] if config else []
        settings = resolve(fronts, variables.entries_in(env, notices))
        settings.notices += notices
        return cls(settings, Identity.of(path, workflow.text("name")), dict(env))._with_notices(path)

    @property
    def variables(self) -> dict[str, Any]:
        return variables.variables(self.settings, self.identity, self.env)

    def document(self) -> dict[str, Any]:
        """What `workflow check` shows. It holds no header's value."""
        settings, app = self.settings, self.settings.github_app
        env = variables.shown(settings, self.identity, self.env)
        return {
            "endpoints": [{"url": entry.url, "headers": entry.header_names} for entry in settings.entries],
            "env": env,
            "allowlist": settings.allowlist,
            "ifMissing": env.get(IF_MISSING, "error"),
            "defaultFallback": settings.fallback,
            **({"githubApp": "app-token" if app.app_id else "oidc"} if app else {}),
            "notices": settings.notices,
        }

    def _with_notices(self, path: Path) -> "Contract":
        for name in variables.exposed(self.settings, self.env):
            self.settings.notices.append(f"{path}: `env.{name}` gives an exporter's secret to every step")
        return self


def engine_of(sources: Sequence[Source]) -> Table:
    """The first `engine`, as a mapping."""
    front = next((source.front for source in sources if "engine" in source.front), sources[0].front)
    if isinstance(front.get("engine"), Table) or "engine" not in front:
        return front.table("engine")
    return front.made({"id": front.text("engine")}, "engine")


def _merged_env(sources: Sequence[Source]) -> dict[str, Any]:
    main, imported = sources[0].front.table("env"), dict[str, Table]()
    for source in sources[1:]:
        env = source.front.table("env")
        for name in env:
            if name not in main and imported.setdefault(name, env).file != env.file:
                problem = f"`env.{name}` is also set at {imported[name].where(name)}"
                raise env.fault(name, problem, "Set it in one import, or in the workflow itself.")
    return {name: env[name] for name, env in imported.items()} | main
