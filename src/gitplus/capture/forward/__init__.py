"""Pass telemetry on to the backend that the user had set, off the recording path."""

from gitplus.capture.forward.forwarder import Forwarder

__all__ = ["Forwarder"]
