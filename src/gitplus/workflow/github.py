"""Uses GitHub's REST API as its docs ask: one request at a time, by the `Link` header, and never past a limit."""

import json
import time
from collections.abc import Callable, Mapping
from typing import Any

import httpx2

from gitplus import __version__
from gitplus.errors import BadInput, GitPlusError
from gitplus.workflow.fetch import fetch, reading_proxies
from gitplus.workflow.headers import exposes_headers, host_name

PUBLIC_API = "https://api.github.com"
MAX_PAGES = 100
_SECONDS = 15
_MAX_REDIRECTS = 5
_MAX_LIMITED = 5
_RETRY_PAUSES = (0.5, 2)
_SECONDARY_PAUSE = 60
_MAX_OUTAGES = 3
_PERMISSIONS = ("Let the token read issues, pull requests and actions.", "Give the job `pull-requests: write`.")

Json = dict[str, Any]


class Unanswered(GitPlusError):
    """GitHub did not say. `kind` is one of a few words, fit for a span's `error.type`."""

    def __init__(self, kind: str, problem: str, remedy: str = "") -> None:
        super().__init__(problem, remedy)
        self.kind = kind


class Missing(Unanswered):
    """A 404 or 410, which is also the answer to someone who may not see the thing."""


class GitHub:
    """`patience` is how many seconds in all may go to waiting for a rate limit. No answer is asked for twice."""

    def __init__(
        self,
        environ: Mapping[str, str],
        patience: float,
        say: Callable[[str], None],
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        address = environ.get("GITHUB_API_URL", "").strip() or PUBLIC_API
        self.token = environ.get("GH_TOKEN", "").strip() or environ.get("GITHUB_TOKEN", "").strip()
        if not host_name(address) or (self.token and exposes_headers(address)):
            raise BadInput("GITHUB_API_URL is not an https:// URL", "Set it to your server's API, or unset it.")
        if not (self.token.isascii() and self.token.isprintable()):
            raise BadInput("The GitHub token is not one line of ASCII", "Check GH_TOKEN and GITHUB_TOKEN.")
        self.address = address.rstrip("/")
        headers = {
            "accept": "application/vnd.github+json",
            "x-github-api-version": "2022-11-28",
            "user-agent": f"gitplus/{__version__}",
        } | ({"authorization": f"Bearer {self.token}"} if self.token else {})
        with reading_proxies():
            self._client = httpx2.Client(headers=headers)
        self._patience, self._say, self._sleep = patience, say, sleep
        self._known: dict[str, tuple[Any, str | None]] = {}
        self._hold, self._outages = 0.0, 0
        self._stopped: Unanswered | None = None

    def one(self, path: str) -> Json:
        """Raises Unanswered."""
        found, _ = self.page(f"{self.address}/{path}")
        if not isinstance(found, dict):
            raise _malformed()
        return found

    def all(self, path: str) -> list[Json]:
        """Every page of a list. Raises Unanswered rather than return a part."""
        items: list[Json] = []
        url: str | None = f"{self.address}/{path}?per_page=100"
        for _ in range(MAX_PAGES):
            found, url = self.page(url or "")
            if not (isinstance(found, list) and all(isinstance(item, dict) for item in found)):
                raise _malformed()
            items += found
            if url is None:
                return items
        raise Unanswered("too_many_pages", f"A list has more than {MAX_PAGES} pages")

    def page(self, url: str) -> tuple[Any, str | None]:
        """A reply's JSON, and the URL of the next page. Raises Unanswered."""
        if url not in self._known:
            response, content = self._follow("GET", url)
            try:
                self._known[url] = json.loads(content), response.links.get("next", {}).get("url")
            except (ValueError, RecursionError):
                raise _malformed() from None
        return self._known[url]

    def write(self, method: str, path: str, body: Json) -> None:
        """It is not tried again after a failure, since it may have been done. Raises Unanswered."""
        self._follow(method, f"{self.address}/{path}", body)

    def _follow(self, method: str, url: str, body: Json | None = None) -> tuple[httpx2.Response, bytes]:
        """A renamed repository or a moved issue redirects. The token goes to the API's own origin alone."""
        for _ in range(_MAX_REDIRECTS):
            if _origin(url) != _origin(self.address):
                raise Unanswered("other_host", "GitHub's reply pointed to another host")
            response, content = self._ask(method, url, body)
            if response.next_request:
                url = str(response.next_request.url)
            elif response.status_code in (404, 410):
                raise Missing("not_found", "GitHub does not show it", "Set GH_TOKEN to a token that can read it.")
            elif response.status_code == 401:
                raise self._stop(Unanswered("401", "GitHub refused the token", "Set GH_TOKEN to a valid one."))
            elif response.status_code not in (200, 201):
                remedy = _PERMISSIONS[bool(body)] * (response.status_code == 403)
                raise Unanswered(str(response.status_code), f"GitHub answered HTTP {response.status_code}", remedy)
            else:
                return response, content
        raise Unanswered("redirect_loop", "GitHub's redirects do not end")

    def _ask(self, method: str, url: str, body: Json | None) -> tuple[httpx2.Response, bytes]:
        pauses, limited = [] if body else list(_RETRY_PAUSES), 0
        while True:
            self._wait()
            try:
                response, content = fetch(self._client, method, url, body, _SECONDS)
            except httpx2.RequestError as error:
                failure = Unanswered("unreachable", f"GitHub did not answer ({type(error).__name__})")
            else:
                refused = response.status_code in (403, 429)
                self._hold = _asked_pause(response, content, refused, limited)
                if refused and self._hold:
                    if (limited := limited + 1) >= _MAX_LIMITED:
                        raise self._stop(_rate_limited(self._hold))
                    continue
                if response.status_code < 500:
                    self._outages = 0
                    return response, content
                failure = Unanswered(str(response.status_code), f"GitHub answered HTTP {response.status_code}")
            if not pauses:
                self._outages += 1
                raise self._stop(failure) if self._outages >= _MAX_OUTAGES else failure
            self._sleep(pauses.pop(0))

    def _wait(self) -> None:
        if self._hold > self._patience:
            self._stop(_rate_limited(self._hold))
        if self._stopped:
            raise self._stopped
        if self._hold:
            self._say(f"waiting {self._hold:.0f} s for GitHub's rate limit")
            self._sleep(self._hold)
            self._patience, self._hold = self._patience - self._hold, 0

    def _stop(self, reason: Unanswered) -> Unanswered:
        """No more requests are made."""
        self._stopped = self._stopped or reason
        return self._stopped


def _asked_pause(response: httpx2.Response, content: bytes, refused: bool, times_limited: int) -> float:
    """The seconds before the next request. A secondary limit may come with no header, and then backs off."""
    after, reset = (response.headers.get(name, "").strip()[:12] for name in ("retry-after", "x-ratelimit-reset"))
    if after.isdecimal():
        return max(int(after), 1)
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    secondary = refused and (response.status_code == 429 or b"rate limit" in content.lower())
    return _SECONDARY_PAUSE * 2.0**times_limited if secondary else 0


def _origin(url: str) -> tuple[str, bytes] | None:
    try:
        return (parsed := httpx2.URL(url)).scheme, parsed.netloc
    except httpx2.InvalidURL:
        return None


def _rate_limited(seconds: float) -> Unanswered:
    remedy = "Run this again then, or pass a longer --wait."
    return Unanswered("rate_limited", f"GitHub's rate limit holds for {seconds:,.0f} more seconds", remedy)


def _malformed() -> Unanswered:
    return Unanswered("malformed_reply", "GitHub's reply is not what its API describes", "Check GITHUB_API_URL.")
