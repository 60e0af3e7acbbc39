"""Reads the logs that Claude Code and Codex keep of their own sessions. Only counts, names, ids and times leave them.

`claude_code` and `codex` turn rows into facts and do no I/O. `files` brings them the rows, and `record` remembers how
far each file has been read.
"""
