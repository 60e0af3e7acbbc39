import pytest

from tests.support.pilot import Desk
from tests.support.why import START


@pytest.fixture
def desk(tmp_path):
    """A repository with one commit, which has `app.py`."""
    desk = Desk.create(tmp_path / "home")
    desk.write("app.py", START)
    desk.commit("Start")
    return desk
