"""The API's answers. Importing this declares them all."""

from gitplus.web.views import diffs, files, invocation, knowledge, origins, session, sessions, timeline, usage, work

__all__ = ["diffs", "files", "invocation", "knowledge", "origins", "session", "sessions", "timeline", "usage", "work"]
