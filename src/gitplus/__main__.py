"""`python -m gitplus`."""

from gitplus.cli.main import main

main()
