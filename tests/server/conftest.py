"""One server on each database serves most tests; a test keeps to an agent of its own."""

from uuid import uuid4

import pytest

from tests.support.issuer import fake_issuer
from tests.support.postgres import postgres
from tests.support.server import running, sealed_run, trusting


@pytest.fixture(scope="session")
def cluster():
    with postgres() as cluster:
        yield cluster


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request):
    """Makes the settings for an empty database of each kind."""
    if request.param == "sqlite":
        return dict
    cluster = request.getfixturevalue("cluster")
    return lambda: {"GATE_DATABASE_URL": cluster.new_database()}


@pytest.fixture(scope="session")
def issuers():
    with fake_issuer() as github, fake_issuer() as other:
        yield github, other


@pytest.fixture
def issuer(issuers):
    """Stands for GitHub."""
    yield issuers[0]
    issuers[0].job, issuers[0].replies = {}, {}


@pytest.fixture
def other(issuers):
    return issuers[1]


@pytest.fixture(scope="session")
def server(new_database, issuers, tmp_path_factory):
    github, other = issuers
    allowed = f"""
        acme/*, Partner/Tool, pinned/*, handed-over/* unnumbered/*
        {other.url}=group/project, {other.url}/=team/*, {other.url}=org/1/project=2
        {other.url}=sc://acme/Fund Advisor/deploy
        {other.url}=project_path:solo/app:ref_type:branch:ref:main
    """
    env = {**new_database(), **trusting(github, allowed), "GATE_CI_OIDC_ISSUERS": other.url}
    with running(tmp_path_factory.mktemp("server"), **env) as server:
        yield server


@pytest.fixture
def agent():
    return f"agent-{uuid4().hex[:8]}"


@pytest.fixture
def make_run(tmp_path, agent):
    return lambda *args, **changes: sealed_run(tmp_path, *args, **{"agent_id": agent, **changes})
