"""What each command is for, in a few words. It stands apart so that listing the commands imports none of them."""

PLANES = {
    "Record": {
        "run": "Run an agent, and record its model calls",
        "enable": "Record every agent that starts in this repository",
        "disable": "Undo `enable`",
        "doctor": "Test that recording works",
        "import": "Record past sessions of Claude Code and Codex",
        "serve": "Receive OpenTelemetry until stopped",
        "ingest": "Record OpenTelemetry that was saved to files",
        "trace": "Record events of a harness that has no OpenTelemetry",
    },
    "Audit": {
        "session": "List and show sessions, and say what they were for",
        "usage": "Sum tokens and cost",
        "search": "Find sessions by words, files, tools and errors",
        "ui": "Read it all in a browser",
        "export": "Write calls as Parquet, CSV, JSON Lines, OTLP or a web page",
        "content": "Show the text that a record names",
    },
    "Work": {
        "why": "Show the sessions behind a commit, a file or a line",
        "task": "Open, claim and close tasks",
        "knowledge": "Keep what the repository knows, and see it go stale",
        "context": "Choose what to show a model, and check what it was shown",
    },
    "Share and trust": {
        "sync": "Exchange records with a remote",
        "verify": "Check every signature, offline",
        "hub": "Admit and revoke keys",
        "policy": "Require that each commit names its session",
        "redact": "Take a record or a session back",
        "gc": "Erase redacted and expired content",
        "store": "See where the records are kept, and move them",
    },
    "CI": {
        "workflow": "Trace GitHub Actions workflows",
        "mcp": "Trace the calls to an MCP server",
    },
    "Help": {
        "help": "Show a command's options and examples",
        "completion": "Set up tab completion in bash, zsh or fish",
    },
}
SUMMARIES = {name: summary for plane in PLANES.values() for name, summary in plane.items()}

_GUESSES = {
    "session show --audit": "audit",
    "session show": "show",
    "session list": "list ls log",
    "run -- COMMAND": "record",
    "enable": "init install setup",
    "doctor": "status",
    "usage": "cost stats tokens",
    "why": "blame",
    "sync": "push pull fetch share",
    "verify": "check fsck",
    "redact": "delete remove rm erase",
    "ui": "web open",
    "hub whoami": "whoami",
    "hub members": "members",
    "hub grant": "grant",
    "hub revoke": "revoke",
    "--version": "version",
}
MEANT = {word: command for command, words in _GUESSES.items() for word in words.split()}
"""Words that people try, from Git and from other tools, and the command that does it here."""
