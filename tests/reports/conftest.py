import pytest

from tests.support.action import github_environment
from tests.support.github import HEAD, TOKEN, fake_github, pull_request_event


@pytest.fixture
def github():
    with fake_github() as fake:
        yield fake


@pytest.fixture
def job(tmp_path, project, github):
    """Makes the environment of a fresh job with a token, for a pull request on an empty base."""
    base = project.commit()

    def environment(event_name="pull_request", event=None, head=HEAD, fork=False, **variables):
        if event_name == "pull_request":
            event = pull_request_event(head, fork=fork)
            event["pull_request"]["base"]["sha"] = base
        variables = {"GITHUB_TOKEN": TOKEN, **variables}
        return github_environment(tmp_path / "job", github, event_name, event, **variables)

    return environment
