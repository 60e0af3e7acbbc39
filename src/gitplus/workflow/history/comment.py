"""One comment on a pull request, which each run replaces."""

from gitplus.workflow.loose import json_object, word
from gitplus.workflow.runtime.runner import Runner
from gitplus.workflow.runtime.tokens import ask

MARKER = "<!-- git+ why -->"
_PAGE, _PAGES = 100, 30


def comment(runner: Runner, number: str, text: str) -> None:
    """Raises GitPlusError."""
    issues = f"{runner.get('GITHUB_API_URL')}/repos/{runner.get('GITHUB_REPOSITORY')}/issues"
    token = runner.get("GH_TOKEN")
    body = {"body": f"{MARKER}\n{runner.redactor.text(text, len(text))}"}
    for page in range(1, _PAGES + 1):
        listed = ask(f"{issues}/{int(number)}/comments?per_page={_PAGE}&page={page}", token)
        comments = list(map(json_object, listed)) if isinstance(listed, list) else []
        for one in comments:
            if word(one, "body").startswith(MARKER) and json_object(one.get("user")).get("type") == "Bot":
                ask(f"{issues}/comments/{int(word(one, 'id'))}", token, body, "PATCH")
                return
        if len(comments) < _PAGE:
            break
    ask(f"{issues}/{int(number)}/comments", token, body)
