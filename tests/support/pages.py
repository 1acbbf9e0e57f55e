"""Reads the server's pages: in a real browser, or as a script with a session would."""

from contextlib import contextmanager
from html.parser import HTMLParser

import requests
from playwright.sync_api import expect, sync_playwright

from gate_action.model.attempt import Exchange, Execution, SpanOutline, ToolCall
from gate_action.model.result import Check, Result
from tests.support.needs import program

QUIET = "background-networking component-update sync quic gpu"
PATIENCE_MS = 120_000
HOSTILE = "\"'><script>alert(1)</script> </title></pre><img/src=x/onerror=alert(2)> \0 \u202e &lt;"


@contextmanager
def chromium():
    flags = [*(f"--disable-{name}" for name in QUIET.split()), "--no-first-run"]
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=flags)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def tab(browser, own, **options):
    """Fails if a page breaks its policy, throws, or asks for anything that is not under `own`."""
    faults = []
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        yield page
    assert faults == []


class Document(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.elements, self._texts = [], []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._texts.append(data)

    @property
    def text(self):
        return " ".join("".join(self._texts).split())

    def links(self, containing="", **attributes):
        return [
            found["href"]
            for tag, found in self.elements
            if tag == "a" and containing in found["href"] and attributes.items() <= found.items()
        ]

    def field(self, name):
        return next(found["value"] for _, found in self.elements if found.get("name") == name)


class Reader:
    """Keeps cookies, and follows no redirect."""

    def __init__(self, server):
        self.server, self.session = server, requests.Session()

    def call(self, method, path, **options):
        url = self.server.url + path
        return self.session.request(method, url, allow_redirects=False, timeout=120, **options)

    def sign_in(self, token=None):
        reply = self.call("POST", "/sign-in", data={"token": token or self.server.token})
        assert reply.status_code == 303, reply.text
        return self

    def open(self, path, **query):
        reply = self.call("GET", path, params=query)
        assert reply.status_code == 200, Document(reply.text).text
        return Document(reply.text)

    def run_ids(self, **query):
        return [link.removeprefix("/runs/") for link in self.open("/", **query).links("/runs/")]


def said_everywhere(text):
    """A failed case with `text` in each place that an agent, a dataset or a trace can fill."""
    call = ToolCall(text, {text: text}, text, text)
    return Result(
        text,
        "FAIL",
        [Check(text, True, "FAIL", 0.5, text, expected=f"{text} a", got=f"{text} b")],
        "0" * 16,
        "1" * 16,
        file=text,
        line=1,
        prompt=text,
        output=text,
        expected="else",
        reason=text,
        error=text,
        transcript=(Exchange(text, text, (call,), text),),
        spans=(SpanOutline(text, text, text, 0, 1, None, text),),
        execution=Execution("replay", divergence=text, trace_id=text),
    )
