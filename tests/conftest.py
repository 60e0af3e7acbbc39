from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.sandbox import Sandbox

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox.create(tmp_path / "home")


@pytest.fixture(scope="session")
def shared():
    """Material that is kept beside the project and not in it. Tests that need it skip when it is absent."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "captures").is_dir():
        pytest.skip("no ../shared")
    return folder
