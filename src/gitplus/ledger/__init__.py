"""Append, read and join signed records: the one writer."""
