"""Which repository paths a text may be naming. A name is only a lead: it never shows that a file was sent."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import translate
from itertools import islice

_MAX_NAMESAKES = 16
_MAX_GLOBBED = 256
_MAX_NAME = 1024
_WORDS = re.compile(r"""[^\s"'`<>|,;:()\[\]{}=@#]+""").findall
_SHELL_WORDS = re.compile(r""""([^"\n]+)"|'([^'\n]+)'|`([^`\n]+)`|((?:\\ |[^\s"'`;|<>])+)""").findall
_RELATIVE = re.compile(r"^(\.\.?/)+")


class Names:
    """The paths of a repository. `roots` are the absolute names of its work tree."""

    def __init__(self, roots: Iterable[str]) -> None:
        self._roots = [root.rstrip("/") + "/" for root in roots]
        self._paths: set[str] = set()
        self._by_last_part: defaultdict[str, list[str]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self._paths)

    def __contains__(self, path: str) -> bool:
        return path in self._paths

    def add(self, paths: Iterable[str]) -> None:
        for path in paths:
            if path not in self._paths:
                self._paths.add(path)
                self._by_last_part[path.rpartition("/")[2]].append(path)

    def meant_by(self, word: str) -> list[str]:
        """The paths that one word may mean, from whichever folder it was said in. The likeliest is first."""
        namesakes = self._by_last_part.get(word.rpartition("/")[2])
        if not namesakes:
            return []
        name = self._relative(word)
        found = [name] if name in self._paths else []
        if not word.startswith("/"):
            ending = f"/{name}"
            found += islice((path for path in namesakes if path.endswith(ending)), _MAX_NAMESAKES)
        return found or (self.meant_by(word[2:]) if word.startswith(("a/", "b/")) else [])

    def in_text(self, text: str) -> Iterator[list[str]]:
        """For each name in a text, the paths that it may mean."""
        words = [text.strip(), *("".join(groups).replace("\\ ", " ") for groups in _SHELL_WORDS(text))]
        words += [word.rstrip(".") for word in _WORDS(text)]
        return filter(None, map(self.meant_by, dict.fromkeys(words)))

    def globbed(self, text: str) -> Iterator[str]:
        """The paths that the first few wildcards in a command match."""
        patterns = [word for word in _WORDS(text[:_MAX_NAME]) if 0 < word.count("*") < 4 and re.search(r"\w", word)]
        for pattern in patterns[:4]:
            matches = re.compile(f"(?:.*/)?{translate(self._relative(pattern))}").match
            ending = pattern.rpartition("*")[2]
            yield from islice((path for path in self._paths if path.endswith(ending) and matches(path)), _MAX_GLOBBED)

    def _relative(self, word: str) -> str:
        root = next((root for root in self._roots if word.startswith(root)), "")
        return _RELATIVE.sub("", word.removeprefix(root))
