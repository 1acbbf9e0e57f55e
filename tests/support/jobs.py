"""An agent with a promoted case and perhaps a scenario, its traces, and jobs that run it."""

import time
from uuid import uuid4

from tests.support import spans

PROMPT = "What is the price of XYZ?"
CASE = {"id": "price", "input": PROMPT, "expect": {"no_error": True, "tools": ["get_price"]}}
SCENARIO = {"id": "greets", "turns": [{"user": "Hello", "expect": {"contains": ["Welcome"]}}]}


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def write_agent(project, agent_id, cases=(CASE,), scenarios=(), evaluators=(), agent=None, **more):
    for folder, files in {"regressions": cases, "scenarios": scenarios}.items():
        for content in files:
            project.write(f"{folder}/{content['id']}.yaml", content)
    suite = {"regression_suites": ["regressions"] * bool(cases)}
    suite |= {"scenarios": ["scenarios"] * bool(scenarios)}
    agent = {"agent_id": agent_id, **(agent or {"traces": "server"})}
    return project.setup(evaluators=evaluators, agent=agent, suite=suite, **more)


def register(project, server, *args, **options):
    """Takes what `write_agent` takes."""
    done = write_agent(project, *args, **options).gate("agents", "register", env=server.client_env)
    assert done.code == 0, done.output
    return done


def trace(agent_id, fixed=True, prompt=PROMPT, reply="It is 42.", tool=None, **resource):
    """An export from `ci`. Unless it is `fixed`, the agent never looked the price up."""
    tools = [tool or spans.tool("get_price")] if fixed else []
    resource = {"gate.agent_id": agent_id, "deployment.environment.name": "ci", **resource}
    return spans.answered(prompt, reply, *tools, resource=resource, trace_id=uuid4().hex)


def send_trace(server, export, token=None, **query):
    reply = server.call("POST", "/v1/traces", token, json=export, params=query)
    assert reply.ok, reply.text


def start_job(server, agent_id, token=None, **order):
    path = f"/v1/jobs/{uuid4().hex}"
    reply = server.call("PUT", path, token, json={"agent_id": agent_id, **order})
    assert reply.ok, reply.text
    return reply.json()["id"]


def ended(server, job_id):
    def job_if_ended():
        job = server.get(f"/v1/jobs/{job_id}")
        return job["state"] in ("done", "failed") and job

    return until(job_if_ended)


def run_job(server, agent_id, token=None, **order):
    """The summary of the job's run, with its `cases` by id."""
    job = ended(server, start_job(server, agent_id, token, **order))
    assert job["state"] == "done", job
    runs = server.get("/v1/runs", agent_id=agent_id)["runs"]
    cases = server.get(f"/v1/runs/{job['id']}/cases")["cases"]
    summary = next(run for run in runs if run["run_id"] == job["id"])
    return {**summary, "cases": {case["id"]: case for case in cases}}
