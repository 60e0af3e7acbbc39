"""The entry point. It imports nothing at load time, so that each command pays only for what it uses."""


def main() -> None:
    """Run the command line."""
    import sys

    try:
        if sys.argv[1:2] == ["hook"]:  # The agent is waiting, and Click alone takes longer than a whole hook.
            from gitplus.capture.hooks import entry

            sys.exit(entry.main(sys.argv[2:]))

        from gitplus.cli.app import run

        run()
    except KeyboardInterrupt:
        # Left unhandled, it makes Python clean up and then die of SIGINT, which is what stops a shell's loop.
        sys.excepthook = lambda *_: None
        raise
