from tests.workflow.conftest import backend, down, scripted  # noqa: F401
