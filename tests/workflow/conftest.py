from contextlib import ExitStack

import pytest

from tests.otlp_backend import over_http
from tests.workflow.servers import answering
from tests.workflow.support import closed_port


@pytest.fixture
def backend():
    with over_http() as inbox:
        yield inbox


@pytest.fixture
def second():
    with over_http() as inbox:
        yield inbox


@pytest.fixture
def down():
    held, url = closed_port()
    with held:
        yield url


@pytest.fixture
def scripted():
    """Starts servers of `answering`, which last as long as the test."""
    with ExitStack() as servers:
        yield lambda answer: servers.enter_context(answering(answer))
