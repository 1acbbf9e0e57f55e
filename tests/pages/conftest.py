import pytest

from tests.server.conftest import (  # noqa: F401
    agent,
    cluster,
    issuer,
    issuers,
    make_run,
    new_database,
    server,
)
from tests.support.pages import Reader, chromium
from tests.support.server import running


@pytest.fixture
def reader(server):  # noqa: F811
    return Reader(server).sign_in()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A server of the module's own, for what does not depend on the database."""
    with running(tmp_path_factory.mktemp("site")) as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started
