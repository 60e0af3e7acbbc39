"""Start a command so that its telemetry reaches our receiver, and remember where it would have gone.

Nothing here changes a file of the user's. The package runs before the child starts, and again in each shim, so it
imports the standard library only.
"""

from gitplus.capture.harness.backend import Backend
from gitplus.capture.harness.base import Endpoint
from gitplus.capture.harness.hint import hint_when_silent
from gitplus.capture.harness.launch import Launch, wire

__all__ = ["Backend", "Endpoint", "Launch", "hint_when_silent", "wire"]
