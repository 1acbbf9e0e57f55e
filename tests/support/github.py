"""GitHub's REST API for one repository, as its documentation describes it, limits included."""

import base64
import re
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import unquote, urlencode

from tests.support.http import Reply, serve

REPOSITORY = "acme/advisor"
TOKEN = "ghs_workflowToken0123456789abcdefghijklmn"
BOT = "github-actions[bot]"
PULL = 7
BASE, HEAD, MERGE = "b" * 40, "a" * 40, "e" * 40


def refusal(status, message, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply({"message": message}, status, headers)


NOT_FOUND = refusal(404, "Not Found")
FORBIDDEN = refusal(403, "Resource not accessible by integration")


@dataclass
class _Fault:
    pattern: str
    reply: Reply
    times: float
    stored: bool


class FakeGitHub:
    """A test sets the attributes that matter to it, and reads `comments` and `statuses`."""

    def __init__(self):
        self.logins = {TOKEN: BOT}  # By token. Names that end in [bot] are installations.
        self.read_only = False  # As for a fork's pull request.
        self.head = HEAD
        self.fork = False
        self.other_heads = {}  # The head commits of other pull requests, by number.
        self.changed = []  # Paths, or (old, new) for a rename.
        self.compare_status = "ahead"
        self.base_files = {}  # The bytes of each path at BASE, which is `main`.
        self.comments = []
        self.statuses = []  # Oldest first, each with its `sha`.
        self._faults = []

    def fail(self, pattern, reply, times=float("inf"), stored=False):
        """Answers requests whose `METHOD /path` matches; `stored` does the work first."""
        self._faults.append(_Fault(pattern, reply, times, stored))

    def add_comment(self, body, login):
        number = 1000 + len(self.comments)
        self.comments.append(
            {
                "id": number,
                "url": f"{self.url}/repos/{REPOSITORY}/issues/comments/{number}",
                "html_url": f"https://github.com/{REPOSITORY}/pull/{PULL}#issuecomment-{number}",
                "body": body,
                "user": {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"},
            }
        )
        return self.comments[-1]

    @property
    def states(self):
        return [status["state"] for status in self.statuses]

    def respond(self, request):
        line = f"{request.method} {request.path}"
        for fault in self._faults:
            if fault.times > 0 and re.search(fault.pattern, line):
                fault.times -= 1
                if fault.stored:
                    self._route(request, line)
                return fault.reply
        return self._route(request, line)

    def _route(self, request, line):
        request.login = self.logins.get(request.headers.get("Authorization", "").split(" ")[-1])
        if request.login is None:
            return refusal(401, "Bad credentials")
        if line == "GET /user":
            return FORBIDDEN if request.login.endswith("[bot]") else {"login": request.login}
        if line == "POST /graphql":
            return {"data": {"viewer": {"login": request.login}}}
        if self.read_only and request.method != "GET":
            return FORBIDDEN
        for pattern, handler in {
            f"GET /issues/{PULL}/comments": lambda request: self._page(request, self.comments),
            f"POST /issues/{PULL}/comments": self._write_comment,
            r"PATCH /issues/comments/(\d+)": self._write_comment,
            r"GET /pulls/(\d+)": self._pull,
            f"GET /pulls/{PULL}/files": lambda request: self._page(request, self._files()[:3000]),
            r"GET /compare/.+\.\.\..+": self._compare,
            "POST /statuses/([0-9a-f]{40})": self._create_status,
            "GET /commits/([0-9a-f]{40})/statuses": self._list_statuses,
            "GET /contents/(.+)": self._contents,
        }.items():
            if match := re.fullmatch(pattern.replace(" ", f" /repos/{REPOSITORY}"), line):
                return handler(request, *match.groups())
        return NOT_FOUND

    def _page(self, request, items):
        size = min(int(request.query.get("per_page", 30)), 100)
        page = int(request.query.get("page", 1))
        following = f"{self.url}{request.path}?{urlencode({**request.query, 'page': page + 1})}"
        link = {"Link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
        return Reply(items[(page - 1) * size : page * size], headers=link)

    def _write_comment(self, request, number=None):
        body = request.json["body"]
        if not 0 < len(body) <= 65_536:
            return refusal(422, "Body is too long (maximum is 65536 characters)")
        if number is None:
            return Reply(self.add_comment(body, request.login), 201)
        for comment in self.comments:
            if comment["id"] == int(number):
                comment["body"] = body
                return comment
        return NOT_FOUND

    def _pull(self, request, number):
        head = {PULL: self.head, **self.other_heads}.get(int(number))
        pull = pull_request_event(head, fork=self.fork)["pull_request"]
        return {**pull, "number": int(number)} if head else NOT_FOUND

    def _files(self):
        return [
            {"filename": change, "status": "modified"}
            if isinstance(change, str)
            else {"filename": change[1], "previous_filename": change[0], "status": "renamed"}
            for change in self.changed
        ]

    def _compare(self, request):
        return {"status": self.compare_status, "commits": [], "files": self._files()[:300]}

    def _create_status(self, request, sha):
        status = {"context": "default", "description": "", **request.json, "sha": sha}
        if (
            status["state"] not in ("error", "failure", "pending", "success")
            or len(status["description"]) > 140
            or re.search("[\U00010000-\U0010ffff]", status["description"] + status["context"])
        ):
            return refusal(422, "Validation Failed")
        self.statuses.append(status)
        return Reply(status, 201)

    def _list_statuses(self, request, sha):
        return self._page(request, [item for item in self.statuses[::-1] if item["sha"] == sha])

    def _contents(self, request, path):
        if (ref := request.query.get("ref")) not in (BASE, "main"):
            return refusal(404, f"No commit found for the ref {ref}")
        data = self.base_files.get(unquote(path))
        if data is None:
            return NOT_FOUND
        if "vnd.github.raw" in request.headers.get("Accept", ""):
            return data
        small = len(data) <= 2**20
        content = base64.encodebytes(data).decode() if small else ""
        encoding = "base64" if small else "none"
        return {"type": "file", "size": len(data), "encoding": encoding, "content": content}


@contextmanager
def fake_github():
    """A `FakeGitHub` on loopback, with its `.url` and the `.requests` that it got."""
    github = FakeGitHub()
    with serve(github.respond) as server:
        github.url, github.requests = server.url, server.requests
        yield github


def pull_request_event(head=HEAD, labels=(), fork=False):
    own = {"full_name": REPOSITORY, "default_branch": "main"}
    source = {"full_name": "visitor/advisor"} if fork else own
    return {
        "action": "synchronize",
        "number": PULL,
        "repository": own,
        "pull_request": {
            "number": PULL,
            "labels": [{"name": label} for label in labels],
            "head": {"sha": head, "ref": "topic", "repo": source},
            "base": {"sha": BASE, "ref": "main", "repo": own},
        },
    }
