"""Signals to records."""
