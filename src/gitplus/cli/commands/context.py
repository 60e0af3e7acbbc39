"""`git+ context`."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import click

from gitplus.cli import context_view, options, terminal
from gitplus.cli.sheet import show_rows
from gitplus.context.briefing import Briefing, Exposer, brief
from gitplus.context.selector.selection import MAX_BYTES, MAX_ITEMS, Budget
from gitplus.errors import BadInput, GitPlusError
from gitplus.knowledge.recall import Recall
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.records.context_pack import MAX_PACK_BYTES, spell_path
from gitplus.records.context_render import MAX_RENDER_BYTES


@click.group("context")
def command() -> None:
    """Choose what to show a model, and check what it was shown.

    \b
    Examples:
      git+ context for --task "Fix the token refresh" --session demo
      git+ context audit demo
    """


@command.command("for")
@click.option("--task", required=True, help="What the model is to do. It is stored only with --retain-render.")
@click.option("--rev", help="Select from this commit. The default is the tracked files as they are on disk.")
@click.option(
    "--max-items", type=click.IntRange(1, MAX_ITEMS), default=Budget.items, show_default=True, help="How many files."
)
@click.option(
    "--max-bytes",
    type=click.IntRange(1, MAX_BYTES),
    default=Budget.bytes,
    show_default=True,
    help="How many of their bytes in all.",
)
@click.option("--session", callback=options.session_name, help="Record a signed exposure in this session.")
@click.option("--retain-render", is_flag=True, help="Store the render. That of a clean view leaves with `sync`.")
@click.option("--share", is_flag=True, help="Let `sync` send the view and a retained render, uncommitted work too.")
@click.option("--text", is_flag=True, help="Print the files and the task as one prompt.")
@click.option("--render", is_flag=True, help="Print the exact ContextRender bytes.")
@options.as_json
@options.key
@options.repo
def for_command(
    task: str,
    rev: str | None,
    max_items: int,
    max_bytes: int,
    session: str | None,
    retain_render: bool,
    share: bool,
    text: bool,
    render: bool,
    as_json: bool,
    key: Path | None,
    repo: Path | None,
) -> None:
    """Select the files for a task, within a budget.

    Knowledge Concepts and Repository Memory that bear on the task come too, marked if they are stale.

    \b
    Example:
      git+ context for --task "Fix the token refresh" --session demo
    """
    options.one_format(text=text, render=render, json=as_json)
    if (retain_render or share) and not session:
        raise BadInput("Nothing is recorded without a session", "Add --session NAME.")
    if render and sys.stdout.isatty():
        raise BadInput("A render is binary", "Send it to a file, or use --text.")
    store = Store.open(repo)
    with ExitStack() as stack:
        exposer = None
        if session:
            writer = stack.enter_context(Writer.open(store, terminal.say, key))
            exposer = Exposer(writer, session, terminal.say, retain_render, share)
        briefing = brief(store, task, Budget(max_items, max_bytes), terminal.say, rev, exposer, Recall)
    if as_json:
        document = {"pack": briefing.pack, "packId": briefing.pack_id, "renderDigest": briefing.render_digest}
        document |= {"memory": briefing.asides} if briefing.asides else {}
        terminal.show_json(document | ({"exposure": briefing.exposure} if briefing.exposure else {}))
    elif text or render:
        _hand_over(briefing, framed=render)
    else:
        show_rows(context_view.briefing_rows(briefing))


def _hand_over(briefing: Briefing, *, framed: bool) -> None:
    if briefing.exposure:
        terminal.say(f"exposure {briefing.exposure}")
    if sys.stdout.isatty():
        terminal.show([terminal.plain(line.expandtabs()) for line in context_view.prompt(briefing).splitlines()])
    else:
        click.echo(briefing.render if framed else context_view.prompt(briefing).encode(), nl=False)


@command.command("why")
@click.argument("pack")
@click.argument("path", required=False)
@options.as_json
@options.repo
def why_command(pack: str, path: str | None, as_json: bool, repo: Path | None) -> None:
    """Say why a file is in a pack, or was left out.

    PACK is the id of a pack, an exposure or a call; a session, for its latest exposure; or a file that `context for
    --json` wrote. Without PATH, every item is explained. Exits 1 if the pack does not mention PATH.

    \b
    Example:
      git+ context why demo src/auth.py
    """
    from gitplus.audit import pack_reasons

    store = Store.open(repo)
    if pack == "-" or os.path.isfile(pack):
        with click.open_file(pack, "rb") as file:
            found = pack_reasons.saved_pack(file.read(4 * MAX_PACK_BYTES))
    else:
        found = pack_reasons.find_pack(store, pack)
    tried = (pack_reasons.explain(store, found, name) for name in _spellings(store, path))
    reasons = next(filter(None, tried), [])
    if as_json:
        terminal.show_json({"view": found.view, "reasons": reasons})
    elif reasons or path is None:
        show_rows(context_view.why_rows(found.view, reasons))
    if path is not None and not reasons:
        counted = any(omission.count for omission in found.omissions or ())
        unlisted = "It may be among the omissions that are only counted." if counted else ""
        raise GitPlusError(f"{path} is neither an item of the pack nor a listed omission", unlisted)


def _spellings(store: Store, path: str | None) -> list[str | None]:
    """A path from the current folder, as Git reads it; then from the root; then as a pack spells it."""
    if path is None:
        return [None]
    root = store.checkout.work_tree
    here = os.path.relpath(os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)), root)
    return [*(spell_path(os.fsencode(name)) for name in (here, os.path.normpath(path))), path]


@command.command("audit")
@click.argument("target", metavar="[RECORD-OR-SESSION]", required=False)
@click.option("--render", type=click.File("rb"), help="Check this file against one exposure's render digest.")
@options.as_json
@options.repo
def audit_command(target: str | None, render: IO[bytes] | None, as_json: bool, repo: Path | None) -> None:
    """Check the signature, pack, view and render of exposures.

    Each is verified, not retained, not shared, redacted, expired or wrong. Only wrong, or damage to the session,
    exits 1. The default is the latest session.

    \b
    Example:
      git+ context audit demo
    """
    from gitplus.audit import exposure_checks, pack_reasons
    from gitplus.audit.finding import find_session
    from gitplus.audit.reader import Reader

    store = Store.open(repo)
    name, record = find_session(store, target)
    with Reader(store) as reader:
        report = exposure_checks.check(reader, name, record, render.read(MAX_RENDER_BYTES + 1) if render else None)
    if render and len(report.exposures) > 1:
        raise BadInput(f"{name} has {len(report.exposures)} exposures", "With --render, give the id of one.")
    if record and not report.exposures:
        raise pack_reasons.no_exposure(target or name)
    if as_json:
        found = {"exposures": report.exposures, "callsWithoutExposure": report.unexposed_calls}
        terminal.show_json({"session": name, "ok": report.ok, **found, "problems": report.damage})
    elif report.exposures or report.damage:
        show_rows(context_view.report_rows(report))
    else:
        terminal.say(str(pack_reasons.no_exposure(name)))
    if not report.ok:
        sys.exit(1)
