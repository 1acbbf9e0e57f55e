import pytest

from tests.support.action import Runner
from tests.support.github import fake_github


@pytest.fixture
def github():
    with fake_github() as fake:
        yield fake


@pytest.fixture
def runner(project, github):
    return Runner(project, github)
