"""Invocations and operations for other tools: as tables, and as OTLP spans. One session is in memory at a time."""
