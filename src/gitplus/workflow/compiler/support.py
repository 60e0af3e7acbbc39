"""What a Markdown workflow may use. All else is refused, since leaving it out could make the workflow less safe."""

from collections.abc import Sequence

from gitplus.errors import BadInput
from gitplus.workflow.compiler.triggers import EVENTS, FILTERS
from gitplus.workflow.contract.sources import Source
from gitplus.workflow.contract.table import Table

LOCK_ROUTE = "Run `gh aw compile`, then `git+ workflow compile` on the .lock.yml file that it writes."

_DESCRIPTIVE = ("name", "description", "emoji", "source", "tracker-id", "labels", "metadata", "private")
_IMPORTABLE = (
    "imports",
    "import-schema",
    "observability",
    "env",
    "engine",
    "steps",
    "post-steps",
    "jobs",
    "mcp-servers",
)
_MAIN_ONLY = (
    *("on", "permissions", "model", "if", "run-name", "concurrency", "timeout-minutes"),
    *("runs-on", "environment", "container", "services"),
)
_NEEDS = {
    "safe-outputs": "gh-aw's safe outputs",
    "sandbox": "gh-aw's sandbox",
    "network": "gh-aw's firewall",
    "tools": "gh-aw's sandbox",
    "strict": "gh-aw's sandbox",
}


def refusal(where: str, what: str, needs: str = "gh-aw's compiler") -> BadInput:
    return BadInput(f"{where}: {what} needs {needs}, which Git+ does not implement", LOCK_ROUTE)


def check_keys(sources: Sequence[Source]) -> None:
    """Raise at the first key that we cannot honour, naming the weightiest first."""
    main = sources[0].front
    unsandboxed = main.get("sandbox") in (False, {"agent": False})
    waived = ("sandbox", "network") if unsandboxed else ()
    for key, needs in _NEEDS.items():
        for front in (source.front for source in sources if key in source.front):
            if key not in waived and not (key == "strict" and front[key] is False):
                raise refusal(front.where(key), f"`{key}`", needs)
    for source in sources:
        known = (*_DESCRIPTIVE, *_IMPORTABLE, *_NEEDS, *(_MAIN_ONLY if source is sources[0] else ()))
        check_table(source.front, known)


def check_triggers(triggers: Table) -> None:
    check_table(triggers, (*EVENTS, "roles"), "on.")
    for event in (name for name in triggers if name not in ("roles", "schedule")):
        check_table(triggers.table(event), FILTERS, f"on.{event}.")


def check_table(table: Table, known: Sequence[str], prefix: str = "") -> None:
    for key in table:
        if key not in known:
            problem = f"{table.where(key)}: `{prefix}{key}` is not something that Git+ compiles"
            raise BadInput(problem, f"Check its spelling. If gh-aw defines it: {LOCK_ROUTE}")
