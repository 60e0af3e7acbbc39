"""What a revision that a person typed names."""

from gitplus.git.repository import Repository

_VERIFY = ("rev-parse", "--quiet", "--verify")


def resolve(repository: Repository, revision: str, kind: str = "commit") -> str | None:
    """The hex id of the object of that kind. The revision may be a whole or shortened qualified id."""
    # In two steps, because a suffix would become part of a revision such as `:/text`.
    named = repository.ask(*_VERIFY, "--end-of-options", revision.removeprefix(f"{repository.object_format}:"))
    return peel(repository, named, kind) if named and not named.startswith("^") else None


def peel(repository: Repository, name: str, kind: str) -> str | None:
    """Like `resolve`, with one process, for `HEAD` or a hex id."""
    return repository.ask(*_VERIFY, f"{name}^{{{kind}}}")


def full_name(repository: Repository, name: str) -> str | None:
    """The whole name of a ref that exists, such as `refs/heads/main`."""
    return repository.ask(*_VERIFY, "--symbolic-full-name", "--end-of-options", name) or None
