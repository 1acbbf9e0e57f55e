"""Calls the agent of benchmarks/live.py: at the port given, over bare sockets, else in-process."""

import asyncio
import json
import sys

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected
from task import read_rows


async def in_process(prompt: str) -> str:
    await asyncio.sleep(0.1)
    return prompt


async def over_http(prompt: str) -> str:
    body = json.dumps({"prompt": prompt}).encode()
    reader, writer = await asyncio.open_connection("127.0.0.1", sys.argv[1])
    writer.write(b"POST /0.1 HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    head = await reader.readuntil(b"\r\n\r\n")
    reply = await reader.readexactly(int(head.split()[-1]))
    writer.close()
    return reply.decode()


cases = [Case(inputs=row["prompt"], expected_output=row["expected"]) for row in read_rows()]
dataset = Dataset(name="golden", cases=cases, evaluators=[EqualsExpected()])
task = over_http if sys.argv[1:] else in_process
report = dataset.evaluate_sync(task, max_concurrency=32, progress=False)
print(sum(all(check.value for check in case.assertions.values()) for case in report.cases))
