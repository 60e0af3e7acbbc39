"""The one read model: Invocations, lanes, coverage and cost."""
