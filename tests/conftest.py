import pytest
from hypothesis import HealthCheck, settings

from tests.support.project import Project

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    """An empty repository to write files into and run `gate` in."""
    return Project(tmp_path / "repo")
