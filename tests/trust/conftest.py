import os

import pytest

from tests.trust.team import Team


@pytest.fixture(autouse=True)
def no_real_home(tmp_path, monkeypatch):
    """What runs in this process sees neither the user's settings nor their ssh-agent."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "SSH_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


@pytest.fixture
def ann(team):
    """The founder, who has published."""
    founder = team.clone("ann")
    founder.note("first", session="founding")
    founder.sync()
    return founder


@pytest.fixture
def bob(team, ann):
    """A member who may record."""
    return team.admit(ann, team.clone("bob"))
