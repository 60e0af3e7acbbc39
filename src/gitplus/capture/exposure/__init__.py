"""Exposures for unmodified agents: which repository text is in each model request."""
