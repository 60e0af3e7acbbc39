"""One comment on a pull request, which each run replaces."""

from collections.abc import Callable

from gitplus.workflow.github import GitHub
from gitplus.workflow.loose import json_object, word
from gitplus.workflow.runtime.runner import Runner

MARKER = "<!-- git+ why -->"
_PATIENCE_SECONDS = 60


def comment(runner: Runner, number: str, text: str, say: Callable[[str], None]) -> None:
    """Raises GitPlusError."""
    github, issues = GitHub(runner.environ, _PATIENCE_SECONDS, say), f"repos/{runner.get('GITHUB_REPOSITORY')}/issues"
    body = {"body": f"{MARKER}\n{runner.redactor.text(text, len(text))}"}
    for one in github.all(f"{issues}/{int(number)}/comments"):
        if word(one, "body").startswith(MARKER) and json_object(one.get("user")).get("type") == "Bot":
            return github.write("PATCH", f"{issues}/comments/{int(word(one, 'id'))}", body)
    return github.write("POST", f"{issues}/{int(number)}/comments", body)
