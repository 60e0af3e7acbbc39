from types import SimpleNamespace

import pytest

from tests.support.sandbox import Sandbox
from tests.support.ui import chromium, serving
from tests.web import scene as scenes
from tests.web.looking import Window


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """Shared by many tests, so none may change it."""
    sandbox = Sandbox.create(tmp_path_factory.mktemp("scene") / "home")
    session, commit = scenes.build(sandbox)
    with serving(sandbox) as ui:
        yield SimpleNamespace(sandbox=sandbox, session=session, commit=commit, ui=ui)


@pytest.fixture
def ui(sandbox):
    with serving(sandbox) as served:
        yield served


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def window(browser):
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        opened = Window(context.new_page())
        yield opened
        assert opened.faults == []
