"""The steps that instrumentation adds to a job. Values reach their scripts through `env`, never as script text."""

import re
from dataclasses import dataclass
from typing import Any

from gitplus.errors import BadInput
from gitplus.workflow.contract.settings import DEFAULT_ENTRY
from gitplus.workflow.names import DEFAULT_HEADERS_SECRET

Step = dict[str, Any]

INSTALL_ID, SETUP_ID, CONCLUSION_ID = "gitplus-install", "gitplus-setup", "gitplus-conclusion"
PROGRAM = f"${{{{ steps.{INSTALL_ID}.outputs.program }}}}"
SOURCE_VARIABLE = "${{ vars.GITPLUS_SOURCE }}"
CHECKOUT = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1"  # v7.0.1
UPLOAD = "actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a"  # v7.0.1
DOWNLOAD = "actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c"  # v8.0.1

INSTALLED = f"steps.{INSTALL_ID}.outputs.program != ''"
_POSIX = "runner.os != 'Windows'"
_is_source = re.compile(r"(?:/|(?:git\+)?(?:https|ssh|file)://)(?:(?!\$\{\{)[ -~])+").fullmatch

# A bare name never reaches pip, which would look it up in a public index.
_INSTALL = """\
case "$GITPLUS_SOURCE" in
  https://* | ssh://* | file://*) from="git+$GITPLUS_SOURCE" ;;
  /* | git+https://* | git+ssh://* | git+file://*) from="$GITPLUS_SOURCE" ;;
  *) from="" ;;
esac
home="$RUNNER_TEMP/gitplus"
if [ -z "$GITPLUS_SOURCE" ] && program="$(command -v git+)"; then
  echo "program=$program" >> "$GITHUB_OUTPUT"
elif [ -n "$from" ] && python3 -I -m venv "$home/venv" && "$home/venv/bin/pip" install --quiet "$from"; then
  mkdir -p "$home/bin"
  ln -sf "$home/venv/bin/git+" "$home/bin/git+"
  echo "$home/bin" >> "$GITHUB_PATH"
  echo "program=$home/bin/git+" >> "$GITHUB_OUTPUT"
else
  echo "::warning::Git+ is not installed, so this job sends no telemetry." \\
    "It needs Python 3.11, and the variable GITPLUS_SOURCE set to a Git URL or an absolute path."
fi
"""
_GUARD = f"""\
if [ "$HAS_ENDPOINT" = true ] && [ "$HAS_HEADERS" != true ]; then
  echo "::error::A default OTLP endpoint is set, but the secret {DEFAULT_HEADERS_SECRET} is empty, so nothing was" \\
    "exported. Set it, or clear both the secret and the variable GH_AW_DEFAULT_OTLP_ENDPOINT."
  exit 1
fi
"""


@dataclass(frozen=True)
class Options:
    """Where jobs install Git+ from, the file of settings (from the workflow's folder), and whether to upload."""

    source: str | None = None
    config: str | None = None
    artifact: bool | None = None

    def __post_init__(self) -> None:
        texts = (self.source or "", self.config or "")
        if not (
            all(isinstance(text, str) and "\0" not in text for text in texts) and self.artifact in (None, True, False)
        ):
            raise TypeError("an option is of the wrong kind")
        if self.source and not _is_source(self.source):
            remedy = "Give an https://, ssh:// or file:// Git URL, or an absolute path on the runner."
            raise BadInput("The source of Git+ is not a Git URL or an absolute path", remedy)
        if self.source and re.match(r"(?:git\+)?https://[^/]*@", self.source):
            raise BadInput("The source of Git+ holds a login", "Give the runner a Git credential helper instead.")


def script(name: str, run: str, env: dict[str, Any], **more: Any) -> Step:
    """A POSIX shell step that works whatever `defaults.run` says."""
    keys = {key.rstrip("_").replace("_", "-"): value for key, value in more.items()}
    return {"name": name, **keys, "shell": "sh", "working-directory": ".", **({"env": env} if env else {}), "run": run}


def install(options: Options) -> Step:
    env = {"GITPLUS_SOURCE": options.source or SOURCE_VARIABLE}
    return script("Install Git+", _INSTALL, env, id=INSTALL_ID, if_=_POSIX, continue_on_error=True, timeout_minutes=5)


def setup(env: dict[str, Any]) -> Step:
    """Only `if-missing: error` makes this step fail. Its exit status 78 says so; any other is a fault of ours."""
    run = '"$GITPLUS" workflow job setup || [ "$?" != 78 ]'
    return script("Start telemetry", run, {"GITPLUS": PROGRAM, **env}, id=SETUP_ID, if_=INSTALLED)


def conclusion(env: dict[str, Any]) -> Step:
    env = {
        "GITPLUS": PROGRAM,
        "GITPLUS_JOB_STATUS": "${{ job.status }}",
        "GITHUB_AW_OTEL_TRACE_ID": from_setup("trace-id"),
        "GITHUB_AW_OTEL_PARENT_SPAN_ID": from_setup("span-id"),
        "TRACEPARENT": from_setup("traceparent"),
        **env,
    }
    when = {"if_": f"always() && {INSTALLED}", "continue_on_error": True, "timeout_minutes": 2}
    return script("Send telemetry", '"$GITPLUS" workflow job conclude', env, id=CONCLUSION_ID, **when)


def upload(made_by: str = CONCLUSION_ID) -> Step:
    outputs = f"steps.{made_by}.outputs"
    return {
        "name": "Upload telemetry",
        "if": f"always() && {outputs}.artifact-path != ''",
        "continue-on-error": True,
        "uses": UPLOAD,
        "with": {"name": f"${{{{ {outputs}.artifact-name }}}}", "path": f"${{{{ {outputs}.artifact-path }}}}"},
    }


def guard() -> Step:
    """Fails when the default endpoint has no headers (section 5.8). It sees whether they are set, not their values."""
    env = {
        "HAS_ENDPOINT": f"${{{{ ({DEFAULT_ENTRY.url[4:-3]}) != '' }}}}",
        "HAS_HEADERS": f"${{{{ secrets.{DEFAULT_HEADERS_SECRET} != '' }}}}",
    }
    return script("Check the default OTLP credentials", _GUARD, env, if_=f"always() && {_POSIX}")


def from_setup(output: str) -> str:
    return f"${{{{ steps.{SETUP_ID}.outputs.{output} }}}}"
