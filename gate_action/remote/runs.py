"""Finds a run or a baseline on the server, and streams its results."""

from collections.abc import Iterator
from dataclasses import dataclass

from gate_action.model.errors import ServiceError
from gate_action.model.result import Result
from gate_action.model.run import Run
from gate_action.remote.client import Client, NotFound
from gate_action.remote.protocol import Part, Progress, StoredRun, split_lines


@dataclass(frozen=True, eq=False)
class RemoteRun:
    """A `FinishedRun` on the server."""

    client: Client
    record: Run
    lines: Progress

    @property
    def location(self) -> str:
        return self.client.run_url(self.record.run_id)

    def results(self) -> Iterator[Result]:
        return self._stream("results", self.lines.results)

    def unpassed(self) -> Iterator[Result]:
        return (result for result in self.results() if result.verdict != "PASS")

    def reruns(self) -> Iterator[Result]:
        return self._stream("reruns", self.lines.reruns)

    def _stream(self, part: Part, total: int) -> Iterator[Result]:
        address, offset = f"/v1/runs/{self.record.run_id}/{part}.jsonl", 0
        while offset < total:
            lines = split_lines(self.client.call("GET", address, query={"offset": offset}))
            if not lines:
                raise ServiceError(f"the server lost results of run `{self.record.run_id}`.")
            yield from (self.client.decode(Result, line) for line in lines)
            offset += len(lines)


def stored_run(client: Client, run_id: str) -> RemoteRun:
    return _fetch(client, f"/v1/runs/{run_id}")


def locked_run(client: Client, run_id: str, agent_id: str) -> RemoteRun:
    """Raises `NotFound`, saying why, unless the run exists and may be this agent's baseline."""
    return _fetch(client, "/v1/baseline", agent=agent_id, run_id=run_id)


def last_green_run(
    client: Client, agent_id: str, suite: str, branch: str = "", repository: str = ""
) -> RemoteRun | None:
    """With no `branch`, of `main` or `master`. `repository` narrows what an API token sees."""
    wanted = {"agent": agent_id, "suite": suite, "branch": branch, "repository": repository}
    try:
        return _fetch(client, "/v1/baseline", **wanted)
    except NotFound:
        return None


def _fetch(client: Client, path: str, **query: str) -> RemoteRun:
    stored = client.fetch(StoredRun, "GET", path, query=query)
    return RemoteRun(client, client.decode(Run, stored.record.encode()), stored.lines)
