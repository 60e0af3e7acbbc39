"""Errors that a person can act on. The command line prints them without a traceback."""


class GitPlusError(Exception):
    """Something went wrong: `problem` says what, `remedy` says what to do about it."""

    exit_status = 1

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(problem, remedy)
        self.problem = problem
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.problem}. {self.remedy}" if self.remedy else self.problem


class BadInput(GitPlusError):
    """Wrong use, or input that no retry will make acceptable."""

    exit_status = 2


class TooLarge(BadInput):
    """Input past a documented limit."""


class StorageError(GitPlusError):
    """The repository could not be read or written. The same request may succeed later."""


def reason(error: Exception) -> str:
    """Only our own errors are quoted in full: another's text could hold what the agent sent."""
    if isinstance(error, GitPlusError):
        return str(error)
    return error.strerror if isinstance(error, OSError) and error.strerror else f"unexpected {type(error).__name__}"
