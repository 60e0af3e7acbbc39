"""The agent's prompt: the Markdown of a workflow's imports, then its own. It travels in a variable, and stays text."""

import re
from collections.abc import Sequence

from gitplus.errors import BadInput, TooLarge
from gitplus.workflow.compiler.support import refusal
from gitplus.workflow.contract import expressions
from gitplus.workflow.contract.sources import Source

MAX_BYTES = 100_000
"""Linux starts no program with a variable over 128 KiB."""
MAX_WITH_EXPRESSIONS = 18_000
"""Actions turns such text into one expression, of at most 21,000 characters."""

_TEMPLATE = re.compile(r"\{\{#[\w-]+|^@(?:include|import)\b", re.MULTILINE)
_OPENING = re.compile(r"\$\{\{")
_is_safe = re.compile(
    r"(?:inputs|vars|env|github\.event\.inputs)\.[\w-]+"
    r"|(?:needs|steps)\.(?!activation\.|pre_activation\.|sanitized\.)[\w.-]+"
    r"|github\.(?:actor|event_name|job|repository|repository_owner|run_\w+|server_url|sha|workflow|workspace)"
    r"|github\.event\.(?:before|after|[\w.]+\.(?:number|id|sha|head_sha|state|status|conclusion|html_url))"
).fullmatch


def prompt(sources: Sequence[Source]) -> str:
    main = sources[0]
    for source in sources:
        _check(source)
    text = "\n\n".join(body for source in [*sources[1:], main] if (body := source.body.strip()))
    if not text:
        raise BadInput(f"{main.path}:{main.body_line + 1}: there is no prompt", "Write it below the frontmatter.")
    limit = MAX_WITH_EXPRESSIONS if expressions.has_expression(text) else MAX_BYTES
    if len(text.encode()) > limit:
        problem = f"{main.path}:{main.body_line + 1}: the prompt is longer than {limit:,} bytes"
        raise TooLarge(problem, "Move some of it to a file that the agent reads.")
    return text + "\n"


def _check(source: Source) -> None:
    def where(found: re.Match[str]) -> str:
        return f"{source.path}:{source.body_line + source.body.count(chr(10), 0, found.start()) + 1}"

    if template := _TEMPLATE.search(source.body):
        raise refusal(where(template), f"`{template[0]}`")
    end = 0
    while opening := _OPENING.search(source.body, end):
        found = expressions.EXPRESSION.match(source.body, opening.start())
        if found is None:
            raise BadInput(f"{where(opening)}: an expression is never closed", "End it with }}.")
        end = found.end()
        for path in expressions.references(found[0]):
            if not _is_safe(path):
                problem = f"{where(found)}: `{path}` could put a secret or an outsider's text in the prompt"
                raise BadInput(problem, "Pass a number or an id, and let the agent look the rest up.")
