from tests.trust.conftest import ann, bob, no_real_home, team  # noqa: F401
