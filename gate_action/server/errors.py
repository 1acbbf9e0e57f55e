"""Why the server will not do something."""

from http import HTTPStatus


class Refusal(Exception):
    """Answered as `{"code", "detail", "fix"}`, which the client shows as its own error."""

    def __init__(self, status: HTTPStatus, code: str, detail: str, fix: str = "") -> None:
        super().__init__(detail)
        self.status, self.code, self.detail, self.fix = status, code, detail, fix


def not_found(thing: str, detail: str, fix: str = "") -> Refusal:
    """Also the answer for what exists but is not the caller's to see."""
    return Refusal(HTTPStatus.NOT_FOUND, f"{thing}_not_found", detail, fix)


def invalid(detail: str) -> Refusal:
    return Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, "invalid_request", detail)
