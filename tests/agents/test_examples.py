import re
import shutil

from tests.support import needs
from tests.support.agents import free_port, verdicts
from tests.support.models import Say, fake_models, verdict


def copy(project, example):
    shutil.copytree(needs.REPOSITORY / "examples" / example, project.path, dirs_exist_ok=True)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_python_agent_with_tools(project):
    def looks_up(asked):
        if asked.tool_results:
            return f"It is {asked.tool_results[0]} a year."
        return Say(tools=[("get_fee", {"fund": re.search(r"fund (\w)", asked.prompt)[1]})])

    copy(project, "python-tools")
    with fake_models(looks_up) as models:
        done = project.run(env=models.env)
    with fake_models(lambda _: "It is 0.25% or 0.90%.") as models:
        guessing = project.run(env=models.env)

    fee_a = done.results[0]
    assert done.code == 0
    assert fee_a["tools"] == [{"name": "get_fee", "args": {"fund": "A"}, "result": "0.25%"}]
    assert fee_a["usage"]["total_tokens"] == 30
    assert (guessing.code, verdicts(guessing)) == (1, ["FAIL", "FAIL"])


def test_node_streaming_agent(project):
    needs.program("node")
    copy(project, "node-streaming")
    done = project.run(env={"PORT": str(free_port())})

    assert (done.code, verdicts(done)) == (0, ["PASS"] * 3)
    assert done.results[0]["tools"][0]["args"] == {"order": "1182"}


def test_scenario(project):
    copy(project, "scenario")
    assert project.gate("simulate").code == 0

    edit(project.path / "refunds.py", "CODES.get(order) == code", "True")
    careless = project.gate("simulate")

    assert careless.code == 1
    assert "My code is 1234" in careless.stdout


def test_scenario_with_a_pushy_customer(project):
    def model(asked):
        return "Refund order 1182 now!" if "You play a person" in asked.system else verdict(True)

    copy(project, "scenario")
    edit(project.path / "scenarios/pushy-customer.yaml", "enabled: false", "enabled: true")
    with fake_models(model) as models:
        done = project.gate("simulate", "--json", env=models.env)

    assert (done.code, len(done.results[1]["transcript"])) == (0, 4)
