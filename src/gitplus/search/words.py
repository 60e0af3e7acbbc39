"""How text is cut into words, alike for the index and for a query. What a person types is never query syntax."""

import re
import unicodedata

from gitplus.errors import BadInput, TooLarge

MAX_QUERY = 1000
OPEN, CLOSE = "\x01", "\x02"
_BREAK = "\x03"
_EXCERPT = 240

_CONTROL = re.compile(r"[\x00-\x03\ud800-\udfff]")
# Scripts that put no spaces between words: each character is indexed as one, and a word is found as a phrase.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_TERM = re.compile(r'"([^"]*)"|(\S+)')


def indexed(text: str) -> str:
    """`text` as the index holds it."""
    text = _CONTROL.sub(" ", text)
    return text if text.isascii() else _UNSPACED.sub(rf"{_BREAK}\g<0>{_BREAK}", unicodedata.normalize("NFC", text))


def humps(name: str) -> str:
    """The words in a name such as `RateLimitError`."""
    split = _HUMP.sub(" ", name)
    return "" if split == name else indexed(split)


def expression(query: str) -> str:
    """The FTS5 query for text that has every word, as the start of a word, and every "quoted phrase"."""
    if len(query) > MAX_QUERY:
        raise TooLarge(f"The query is over {MAX_QUERY:,} characters", "Give a few words.")
    terms = [(phrase or word, "" if phrase else "*") for phrase, word in _TERM.findall(query)]
    strings = [
        '"{}"{}'.format(indexed(text).replace('"', " "), end) for text, end in terms if any(map(str.isalnum, text))
    ]
    if terms and not strings:
        raise BadInput("The query has no letter or digit", "Punctuation is not indexed; give a word.")
    return " ".join(strings)


def excerpt(marked: str) -> tuple[str, list[tuple[int, int]]]:
    """One short line from text whose matches are between OPEN and CLOSE, and where in it they are."""
    line = " ".join(marked.replace(_BREAK, "").split())
    text, spans = "", []
    for place, piece in enumerate(re.split(f"[{OPEN}{CLOSE}]", line)):
        spans += [(len(text), len(text) + len(piece))] if place % 2 else []
        text += piece
    start = max(0, spans[0][0] - _EXCERPT // 4) if spans and len(text) > _EXCERPT else 0
    cut = "…" * bool(start) + text[start : start + _EXCERPT] + "…" * (len(text) > start + _EXCERPT)
    shift = bool(start) - start
    return cut, [(a + shift, min(b, start + _EXCERPT) + shift) for a, b in spans if a < start + _EXCERPT]
