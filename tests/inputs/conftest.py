import pytest

from gate_action.cases.load import load_cases
from gate_action.manifest.project import load_project
from gate_action.model.errors import InputError


class Reading:
    """Reads a repository's files as a run does, without the cost of a process for each."""

    def __init__(self, project):
        self.write = project.write

    def project(self, manifest=None, **options):
        if manifest is not None:
            self.write("gate.yaml", manifest)
        return load_project("gate.yaml", **options)

    def cases(self, manifest=None):
        return list(load_cases(self.project(manifest)))

    def rows(self, name, content, agent=None, **suite):
        self.write(name, content)
        agent = {"agent_id": "advisor", **(agent or {})}
        return self.cases({"agent": agent, "suite": {"dataset": name, **suite}})

    @staticmethod
    def refusal(read, *args, **options):
        with pytest.raises(InputError) as raised:
            read(*args, **options)
        assert raised.value.problem.fix
        return str(raised.value)


@pytest.fixture
def read(project, monkeypatch):
    monkeypatch.chdir(project.path)
    return Reading(project)
