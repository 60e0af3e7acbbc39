"""A stand-in for GitHub's REST API, and the lines and objects that tests give it."""

import json
from urllib.parse import parse_qs, urlsplit

TOKEN = "made-up-github-token-0123"
REPOSITORY = "example/demo"
EARLIER, CREATED, LATER = "2026-03-01T09:00:00Z", "2026-03-01T10:00:00.400Z", "2026-03-01T11:00:01Z"
PERSON, BOT = {"login": "Reviewer", "type": "User"}, {"login": "github-actions[bot]", "type": "Bot"}
OPEN, CLOSED = {"state": "open"}, {"state": "closed", "closed_at": LATER}
MERGED = CLOSED | {"merged": True, "merged_at": LATER}


class FakeGitHub:
    """`things` are by path under the repository. `refusals` answer the next requests, one each."""

    def __init__(self):
        self.url, self.asked, self.refusals = "", [], []
        self.things = {"pulls": [], "issues": []}

    @property
    def env(self):
        return {"GITHUB_API_URL": self.url, "GH_TOKEN": TOKEN}

    def answer(self, target, headers, body):
        self.asked.append(target)
        if self.refusals:
            return self.refusals.pop(0)
        if headers["authorization"] != f"Bearer {TOKEN}" or not headers["user-agent"]:
            return 401, {}, {"message": "Bad credentials"}
        url = urlsplit(target)
        thing = self.things.get(url.path.removeprefix(f"/repos/{REPOSITORY}/"))
        if not isinstance(thing, list):
            return (404, {}, {"message": "Not Found"}) if thing is None else (200, {}, thing)
        query = {name: int(values[0]) for name, values in parse_qs(url.query).items()}
        size, page = min(query.get("per_page", 30), 100), query.get("page", 1)
        link = f'<{self.url}{url.path}?per_page={size}&page={page + 1}>; rel="next", <{self.url}>; rel="first"'
        return 200, {"link": link} if page * size < len(thing) else {}, thing[(page - 1) * size : page * size]


def line(kind, number=1, **more):
    return {"type": kind, "number": number, "repo": REPOSITORY, "timestamp": CREATED, **more}


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(one) + "\n" for one in lines))
    return path


def untouched(number):
    return {f"issues/{number}/comments": [], f"pulls/{number}/reviews": [], f"pulls/{number}/commits": []}
