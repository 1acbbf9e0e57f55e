"""What the gate adds to a live agent's own time, whole process, and how that grows."""

import asyncio
import json
import math
import sys
import threading
from contextlib import suppress
from pathlib import Path

from benchmarks.measure import GATE, Measurement, measure, print_table, scratch, write_rows

CALLS, CALL_SECONDS, CONCURRENCY = 200, 0.1, 32
SIZES = (1_000, 10_000)

_PEER = Path(__file__).parent / "contenders" / "live_with_pydantic_evals.py"
_AGENT = f"""
import time

def quick(prompt):
    return prompt

def slow(prompt):
    time.sleep({CALL_SECONDS})
    return prompt
"""
_ASYNC_AGENT = f"""
import asyncio

async def slow(prompt):
    await asyncio.sleep({CALL_SECONDS})
    return prompt
"""


async def _echo(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Repeats the prompt, after as many seconds as the path says."""
    with suppress(asyncio.IncompleteReadError):
        while head := (await reader.readuntil(b"\r\n\r\n")).lower():
            body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            await asyncio.sleep(float(head.split()[1][1:]))
            reply = json.loads(body)["prompt"].encode()
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(reply), reply))
    writer.close()


def _start_endpoint() -> int:
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(_echo, "127.0.0.1", 0))
    threading.Thread(
        target=loop.run_until_complete, args=(server.serve_forever(),), daemon=True
    ).start()
    return int(server.sockets[0].getsockname()[1])


def _gate(folder: Path, agent: dict[str, str], cases: int, repeat: int = 5) -> Measurement:
    prompts = (f"What is the fee of fund {number}?" for number in range(cases))
    write_rows(folder / "golden.jsonl", ({"prompt": text, "expected": text} for text in prompts))
    python = {"python": sys.executable} if "entrypoint" in agent else {}
    manifest = {
        "agent": {"agent_id": "bench", "concurrency": CONCURRENCY, **agent, **python},
        "suite": {"dataset": "golden.jsonl", "evaluators": ["ExactMatchEvaluator"]},
        "gate": {"min_pass_rate": 1},
    }
    (folder / "gate.yaml").write_text(json.dumps(manifest))
    return measure([GATE, "run"], folder, repeat=repeat)


def _beside_the_peer(folder: Path, port: int) -> None:
    limit = math.ceil(CALLS / CONCURRENCY) * CALL_SECONDS
    rows = []
    for name, agent, arguments in (
        ("url", {"url": f"http://127.0.0.1:{port}/{CALL_SECONDS}"}, [port]),
        ("entrypoint", {"entrypoint": "agent:slow"}, []),
        ("entrypoint, async", {"entrypoint": "async_agent:slow"}, []),
    ):
        ours = _gate(folder, agent, CALLS).seconds
        peer = measure([sys.executable, _PEER, *arguments], folder, repeat=5)
        if int(peer.stdout) != CALLS:
            raise RuntimeError(f"pydantic-evals passed {peer.stdout.strip()} of {CALLS} cases")
        share = (ours - limit) / (peer.seconds - limit)
        rows.append((name, f"{ours:.2f} s", f"{peer.seconds:.2f} s", f"{share:.2f}"))
    print_table(
        f"{CALLS} calls of {CALL_SECONDS:g} s, {CONCURRENCY} at once (limit {limit:.2f} s)",
        ("Agent", "Gate Action", "pydantic-evals", "Our time above the limit, over theirs"),
        rows,
    )


def _growth(folder: Path, port: int) -> None:
    rows = []
    for name, agent in (
        ("entrypoint", {"entrypoint": "agent:quick"}),
        ("url", {"url": f"http://127.0.0.1:{port}/0"}),
        ("command", {"command": "cat"}),
    ):
        few, many = (_gate(folder, agent, size, repeat=1) for size in SIZES)
        each = (many.seconds - few.seconds) / (SIZES[1] - SIZES[0]) * 1000
        sized = (f"{found.seconds:.2f} s, {found.peak_mib:.0f} MiB" for found in (few, many))
        rows.append((name, *sized, f"{each:.2f} ms"))
    headers = ("Agent", *(f"{size:,} cases" for size in SIZES), "Each further case")
    print_table("An agent that answers at once", headers, rows)


def main() -> None:
    port = _start_endpoint()
    with scratch() as folder:
        (folder / "agent.py").write_text(_AGENT)
        (folder / "async_agent.py").write_text(_ASYNC_AGENT)
        _beside_the_peer(folder, port)
        _growth(folder, port)


if __name__ == "__main__":
    main()
