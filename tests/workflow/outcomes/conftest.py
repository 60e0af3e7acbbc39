import pytest

from tests.workflow.outcomes.github import FakeGitHub


@pytest.fixture
def github(scripted):
    fake = FakeGitHub()
    fake.url = scripted(fake.answer)
    return fake
