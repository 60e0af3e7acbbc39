import pytest

from tests.export import history
from tests.support.sandbox import Sandbox


@pytest.fixture(scope="session")
def every_case(tmp_path_factory):
    """Tests only read it."""
    sandbox = Sandbox.create(tmp_path_factory.mktemp("export") / "home")
    history.play(sandbox, history.EVERY_CASE)
    return sandbox
