"""The settings of Level 3 (section 5.6). Any one of `mode`, `signals` and `capture-content` turns it on."""

import re
from dataclasses import dataclass, field

from gitplus.otlp.request import SIGNALS
from gitplus.workflow import names
from gitplus.workflow.contract import expressions
from gitplus.workflow.contract.table import Table, as_text

KEYS = ("mode", "signals", "capture-content", "redact")
MAX_PATTERNS = 32


@dataclass
class Extended:
    """A value is empty unless a file chose it. `patterns` add up, and apply at Level 2 as well."""

    mode: str = ""
    signals: list[str] = field(default_factory=list)
    capture: str = ""
    patterns: list[str] = field(default_factory=list)
    _capture_from: Table | None = None

    @property
    def on(self) -> bool:
        return bool(self.mode or self.signals or self.capture)

    @property
    def uses_collector(self) -> bool:
        return self.mode in ("collector", "auto")

    @property
    def variables(self) -> dict[str, str]:
        level = {
            names.MODE: self.mode or "direct",
            names.SIGNALS: ",".join(self.signals or ["traces"]),
            names.CAPTURE: self.capture or "none",
            names.AUTHORIZED: f"${{{{ vars.{names.AUTHORIZED} }}}}" if self.capture == "full" else "",
        }
        return (level if self.on else {}) | {names.PATTERNS: "\n".join(self.patterns)}

    def add(self, otlp: Table) -> None:
        """Take from one more block, which loses to those before it."""
        mode = _choice(otlp, "mode", ("direct", "collector", "auto"))
        capture = _choice(otlp, "capture-content", ("none", "metadata", "full"))
        signals = list(map(as_text, otlp.sequence("signals")))
        if "signals" in otlp and not (signals and set(signals) <= set(SIGNALS)):
            raise otlp.fault("signals", "`signals` is not understood", "List one or more of traces, metrics and logs.")
        if capture and not self.capture:
            self.capture, self._capture_from = capture, otlp
        self.mode, self.signals = self.mode or mode, self.signals or list(dict.fromkeys(signals))
        self.patterns = list(dict.fromkeys([*self.patterns, *_patterns(otlp)]))
        if len(self.patterns) > MAX_PATTERNS:
            raise otlp.fault("redact", f"`redact` has more than {MAX_PATTERNS} patterns", "Join some with |.")

    def check(self) -> None:
        if self._capture_from and self.capture == "full" and not self.patterns:
            problem = "`capture-content: full` needs a redaction policy"
            raise self._capture_from.fault("capture-content", problem, "List your secrets' patterns under `redact`.")


def _choice(otlp: Table, key: str, choices: tuple[str, ...]) -> str:
    if key in otlp and otlp.text(key) not in choices:
        raise otlp.fault(key, f"`{key}` is not understood", f"Use one of: {', '.join(choices)}.")
    return otlp.text(key)


def _patterns(otlp: Table) -> list[str]:
    patterns = otlp.sequence("redact")
    for number, pattern in enumerate(patterns, 1):
        try:
            usable = pattern.isprintable() and not (expressions.has_expression(pattern) or re.match(pattern, ""))
        except (AttributeError, re.error, RecursionError, OverflowError):
            usable = False
        if not usable:
            remedy = "Write a regular expression on one line, which does not match empty text and has no ${{."
            raise otlp.fault("redact", f"pattern {number} of `redact` cannot be used", remedy)
    return patterns
