"""One connection to the loopback server. Apart, since `http.server` is slow to import."""

import socket
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler

from gate_action.agents.loopback import HOST, MAX_BODY_BYTES, Incoming, Responder


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, connection: socket.socket, respond: Responder) -> None:
        self._respond = respond
        super().__init__(connection, (HOST, 0), None)  # type: ignore[arg-type]

    def do_POST(self) -> None:
        try:
            body = self._body()
        except ValueError:
            return self.send_error(HTTPStatus.BAD_REQUEST)
        except OverflowError:
            return self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self._respond(Incoming(self.command, self.path, headers, body))
        self.send_response_only(reply.status)
        framing = {"Content-Type": reply.content_type, "Content-Length": str(len(reply.body))}
        for name, value in (reply.headers | framing).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)
        return None

    do_GET = do_DELETE = do_POST

    def log_message(self, format: str, *args: object) -> None:
        """Requests are the agent's business, not the log's."""

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("Transfer-Encoding", "").lower():
            return self._read(int(self.headers.get("Content-Length", 0)), MAX_BODY_BYTES)
        body = bytearray()  # Node's exporters send chunks.
        while size := int(self.rfile.readline(1024).partition(b";")[0], 16):
            body += self._read(size, MAX_BODY_BYTES - len(body))
            self.rfile.readline(2)
        self.rfile.readline(2)
        return bytes(body)

    def _read(self, size: int, room: int) -> bytes:
        if not 0 <= size <= room:
            raise OverflowError
        return self.rfile.read(size)
