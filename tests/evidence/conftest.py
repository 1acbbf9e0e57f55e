import pytest

from tests.support.project import rows


@pytest.fixture
def signing(project):
    """A project with five passing rows and a key pair; the environment that signs."""
    project.setup(rows(5))
    assert project.gate("keygen").code == 0
    return {"GATE_SIGNING_KEY": (project.path / "gate.key").read_text()}
