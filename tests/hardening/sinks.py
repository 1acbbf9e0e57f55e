"""Text to plant in a source, and a reader of sinks that looks for it."""

import json
import re

import pytest

from tests.support.markdown import Page
from tests.support.models import KEY
from tests.support.pages import Document, Reader
from tests.support.slack import PATH

SECRET = "correct-horse-battery-staple"  # Known only as the value of a variable.
SHAPED = "ghp_" + "Qw7Er5" * 6  # Known by its format.
UNNAMED = "tenant-" + "Zx9" * 6  # Known only for being sent in a header.
SIGNING = "only-the-gate-signs-with-this"
WRITTEN = "key-in-the-manifest"  # Known for the name of its header.
CARD = "4111111111111111"
VALUES = [SECRET, SHAPED, UNNAMED, SIGNING, WRITTEN, CARD, KEY, PATH]
PRIVATE = re.compile("|".join([*VALUES, r"\w+\.lovelace"]))
MARKUP = "<img src=x onerror=pwn> [a](//pwn.test) @pwn <!channel> ]]> | \x1b[2J"
COMMANDS = "##[pwn] ##vso[pwn]\n::pwn::\npwn=1\n"
OBEYED = re.compile(r"(?m)^\s*::pwn|##(vso)?\[pwn|\x1b")


def planted(source, secret=SECRET):
    """The address names the source, so that a leak says where it came from."""
    private = f"{source}.lovelace@acme.org {secret} {SHAPED} {CARD} \x1b[33m{CARD}\x1b[39m"
    return f"{source} {private} {MARKUP} {COMMANDS}end"


def named(source):
    """The names that a team gives to its own agents, checks and files are escaped, not masked."""
    return f"{source} [name] {MARKUP} {COMMANDS}end"


def file_name(source, suffix):
    return f"{source} <img src=x onerror=pwn> ##vso[pwn] @pwn{suffix}"


class Sinks:
    """Collects faults, so that one failure lists them all."""

    def __init__(self):
        self.faults, self.texts = set(), {}

    def stored(self, name, text):
        self.texts[name] = self.texts.get(name, "") + text
        for found in PRIVATE.finditer(text):
            self.faults.add(f"{name} leaks {found[0]}")

    def inert(self, name, text, live):
        self.stored(name, text)
        self.faults |= {f"{name} has live {each!r}" for each in live}

    def log(self, name, text):
        text = re.sub("(?m)^::add-mask::.*", "", text)
        self.inert(name, text, [found[0] for found in OBEYED.finditer(text)])

    def markdown(self, name, text):
        page = Page(text)
        live = [*{"img"} & set(page.tags), *(url for url in page.links if "//pwn" in url)]
        self.inert(name, text, live + re.findall("@pwn", page.live))

    def html(self, name, text):
        self.inert(name, text, [tag for tag, has in Document(text).elements if "onerror" in has])

    def command(self, project, *args, env=None, code=None):
        done = project.gate(*args, env=env)
        assert code in (None, done.code), done.output
        name = " ".join(word for word in args if re.fullmatch("[a-z-]+", str(word)))
        self.log(f"{name}: stdout", done.stdout)
        self.log(f"{name}: stderr", done.stderr)
        return done

    def files(self, project, *globs):
        for pattern in globs:
            paths = [path for path in project.path.glob(pattern) if path.is_file()]
            assert paths, pattern
            for path in paths:
                read = {".html": self.html, ".md": self.markdown}.get(path.suffix, self.stored)
                read(f"{pattern} {path.name[-20:]}", path.read_bytes().decode(errors="replace"))
                self.stored(f"names in {pattern}", str(path.relative_to(project.path)))

    def alerts(self, world):
        assert world.slack.messages
        assert world.hook.requests
        for message in world.slack.messages:
            markup = [message["text"], *re.findall('{"type": "mrkdwn".*?"}', json.dumps(message))]
            self.inert("Slack", json.dumps(message), re.findall("<!channel>", "".join(markup)))
        for request in world.hook.requests:
            self.stored("webhook", request.body.decode())

    def server(self, server):
        reader, seen, paths = Reader(server).sign_in(), set(), {"/"}
        while paths:
            seen.add(path := paths.pop())
            self.html("page", text := reader.call("GET", path).text)
            paths |= {link for link in Document(text).links("/runs/") if link[0] == "/"} - seen
        assert len(seen) > 2
        for run_id in server.run_ids():
            self.stored("API", json.dumps(server.get(f"/v1/runs/{run_id}")))
            self.stored("API", b"".join(server.lines(run_id)).decode())
        self.log("server log", server.log)
        for (table,) in server.sql("select name from sqlite_master where type = 'table'"):
            if table != "agents":  # A registered suite is kept as written, to be run.
                self.stored(f"table {table}", repr(server.sql(f'select * from "{table}"')))

    def assert_clean(self, *reached):
        """Each of `reached` is a source whose harmless first word did get to some sink."""
        if self.faults:
            pytest.fail("\n".join(sorted(self.faults)), pytrace=False)
        everything = "".join(self.texts.values())
        assert [source for source in reached if f"{source} [" not in everything] == []
