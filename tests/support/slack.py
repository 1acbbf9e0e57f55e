"""Slack's incoming webhooks, with the documented limits on blocks."""

from contextlib import contextmanager

from tests.support.http import Reply, serve

PATH = "/services/T000/B000/verysecretpath"


def _valid(block):
    if block["type"] == "context":
        return 0 < len(block["elements"]) <= 10 and all(e["text"] for e in block["elements"])
    return block["type"] == "section" and 0 < len(block["text"]["text"]) <= 3000


@contextmanager
def fake_slack(faults=()):
    """Gives each of `faults` as a reply first. Has `.hook`, `.messages` and `.requests`."""
    faults, messages = list(faults), []

    def respond(request):
        if faults:
            return faults.pop(0)
        if (request.method, request.path) != ("POST", PATH):
            return Reply("no_service", 404)
        if not all(map(_valid, request.json.get("blocks", ()))):
            return Reply("invalid_blocks", 400)
        messages.append(request.json)
        return "ok"

    with serve(respond) as server:
        server.hook, server.messages = server.url + PATH, messages
        yield server
