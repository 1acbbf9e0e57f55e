"""Services as people write them, started by the gate."""

import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from tests.support.agents import echoes, free_port, numbered, verdicts
from tests.support.http import serve

FASTAPI = """
    import json
    from fastapi import FastAPI, Request, Response
    from fastapi.responses import StreamingResponse
    from pydantic import BaseModel

    app = FastAPI()

    class Question(BaseModel):
        prompt: str

    @app.post("/text")
    def text(question: Question) -> str:
        return question.prompt

    @app.post("/stream")
    def stream(question: Question):
        events = (f"data: {json.dumps(letter)}\\n\\n" for letter in question.prompt)
        return StreamingResponse(events, media_type="text/event-stream")

    @app.post("/cookies")
    def cookies(question: Question, request: Request, response: Response) -> str:
        response.set_cookie("last", question.prompt, expires=3600)
        response.set_cookie("turns", request.cookies.get("turns", "") + "I")
        return "/".join(request.cookies.get(name, "-") for name in ("last", "turns", "own"))
"""


def fastapi(project, path, **agent):
    project.write("service.py", FASTAPI)
    port = free_port()
    start = f"uvicorn service:app --port {port}"
    return {"url": f"http://localhost:{port}/{path}", "start": start, **agent}


@pytest.mark.parametrize(("path", "agent"), [("text", {}), ("stream", {"stream": "sse"})])
def test_fastapi(project, path, agent):
    rows = echoes('A "fee"\nof 1.10 €', "42")

    assert project.setup(rows, agent=fastapi(project, path, **agent)).run().code == 0


def test_cookies_last_for_one_conversation(project):
    project.write(
        "talk.yaml", {"trials": 2, "expected": "b/II/1", "turns": [{"user": x} for x in "abc"]}
    )
    agent = fastapi(project, "cookies", headers={"cookie": "own=1"})
    done = project.setup(agent=agent, suite={"scenarios": ["talk.yaml"]}).run()

    assert done.code == 0
    assert [turn["reply"] for turn in done.results[0]["transcript"]] == ["-/-/1", "a/I/1", "b/II/1"]


@pytest.mark.parametrize("version", ["1.0", "1.1"])
@pytest.mark.parametrize("server", ["HTTPServer", "ThreadingHTTPServer"])
def test_a_server_with_a_short_queue_or_one_thread_answers_every_case(project, server, version):
    port = free_port()
    source = f"""
        import http.server, json, time

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/{version}"

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                reply = json.loads(body)["prompt"].encode("latin-1")
                time.sleep(0.005)
                self.send_response(200)
                self.send_header("Content-Type", "text/plain; charset=ISO-8859-1")
                self.send_header("Content-Length", len(reply))
                self.end_headers()
                self.wfile.write(reply)

        http.server.{server}(("127.0.0.1", {port}), Handler).serve_forever()
    """
    project.write("service.py", source)
    agent = {"url": f"http://127.0.0.1:{port}", "start": "python service.py", "concurrency": 32}
    done = project.setup(echoes(*(f"café {n}" for n in range(100))), agent=agent).run()

    assert verdicts(done) == ["PASS"] * 100


def self_signed():
    key = ed25519.Ed25519PrivateKey.generate()
    name, now = x509.Name.from_rfc4514_string("CN=localhost"), datetime.now(UTC)
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, None)
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    return certificate.public_bytes(pem) + private


@pytest.mark.parametrize(
    ("host", "variable", "code"),
    [
        ("localhost", "REQUESTS_CA_BUNDLE", 0),
        ("localhost", "SSL_CERT_FILE", 0),
        ("localhost", "UNRELATED", 31),
        ("127.0.0.1", "SSL_CERT_FILE", 31),
    ],
)
def test_a_certificate_must_be_trusted_and_name_the_host(project, host, variable, code):
    pem = project.write("server.pem", self_signed())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with serve(lambda request: request.json["prompt"]) as server:
        accept = server.get_request

        def accept_tls():
            connection, address = accept()
            return context.wrap_socket(connection, server_side=True), address

        server.get_request = accept_tls
        project.setup(numbered(4), agent={"url": f"https://{host}:{server.server_port}"})
        done = project.run(env={variable: str(pem)})

    assert done.code == code
    assert ("TLS with" in done.stdout) == bool(code)
