"""The entry point. It imports nothing at load time, so that each command pays only for what it uses."""


def main() -> None:
    """Run the command line."""
    from gitplus.cli.app import run

    run()
