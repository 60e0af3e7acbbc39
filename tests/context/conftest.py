import pytest

from tests.support.project import commit

FILES = {
    "AGENTS.md": "Run the tests before you finish.\n",
    "src/auth.py": "def refresh_token(session):\n    return session.renew()\n",
    "src/billing.py": "def invoice(order):\n    return order.total\n",
    "tests/test_auth.py": "def test_it():\n    assert True\n",
}


@pytest.fixture
def project(sandbox):
    commit(sandbox, FILES)
    return sandbox
