import tarfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.sandbox import Sandbox

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=5000)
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


@pytest.fixture(params=["before-gc.bundle", "after-gc.tar.gz"])
def upstream(request, shared, sandbox):
    """A bare repository that the TypeScript Git+ wrote, before and after it deleted a redacted payload."""
    source = shared / "fixtures/upstream" / request.param
    if request.param.endswith("bundle"):
        sandbox.git("clone", "-q", "--mirror", source, "repo.git")
    else:
        with tarfile.open(source) as archive:
            archive.extractall(sandbox.repo, filter="data")
    return sandbox.at(sandbox.repo / "repo.git")
