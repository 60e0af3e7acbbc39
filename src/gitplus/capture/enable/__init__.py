"""Recording with no `run` prefix: shims for each user, hooks for each repository, and a way back from both."""
