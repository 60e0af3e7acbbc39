"""Agents' hooks: the fallback where telemetry is missing.

The agent waits for `entry`, `payloads` and `channel`, so they import only the lightest of the standard library.
"""
