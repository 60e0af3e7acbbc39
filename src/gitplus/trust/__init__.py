"""Membership and verdicts, as pure functions over records."""
