"""The server's release record. Entries are JSON forms of `evidence`'s `Release`."""

from typing import Any

from gate_action.remote.client import Client


def promote(client: Client, run_id: str) -> dict[str, Any]:
    """Appends an uploaded run to its agent's record, once, and returns its entry."""
    return client.fetch(dict[str, Any], "PUT", f"/v1/runs/{run_id}/release")


def release_chain(client: Client, run_id: str) -> list[dict[str, Any]]:
    """The whole record of the run's agent, oldest first."""
    chain = dict[str, list[dict[str, Any]]]
    return client.fetch(chain, "GET", f"/v1/runs/{run_id}/releases")["releases"]
