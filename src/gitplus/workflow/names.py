"""The variables and limits on which a compiled workflow and the job's steps agree (section 6)."""

import re

ENDPOINT, HEADERS = "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_HEADERS"
ENDPOINTS, ALL_HEADERS = "GH_AW_OTLP_ENDPOINTS", "GH_AW_OTLP_ALL_HEADERS"
RESOURCE, ATTRIBUTES = "OTEL_RESOURCE_ATTRIBUTES", "GH_AW_OTLP_ATTRIBUTES"
IF_MISSING = "GH_AW_OTLP_IF_MISSING"
MODE, SIGNALS, CAPTURE = "GH_AW_OTLP_MODE", "GH_AW_OTEL_SIGNALS", "GH_AW_OTEL_CAPTURE_CONTENT"
PATTERNS, AUTHORIZED = "GITPLUS_REDACT", "GITPLUS_ALLOW_CONTENT"
STARTED = "GITHUB_AW_OTEL_JOB_START_MS"
FOLDER = "GITPLUS_WORKFLOW_DIR"
"""Takes the place of gh-aw's folder."""
JOB_FOLDER = "GITPLUS_JOB"
"""Names the job's own folder for every step after setup."""
KEY = "GITPLUS_KEY"
"""The secret that signs a run into Git."""
DEFAULT_HEADERS_SECRET = "GH_AW_DEFAULT_OTLP_HEADERS"

POLICIES = {"error": "error", "warn": "warning", "ignore": "info"}
"""The values of `if-missing`, each with the severity of its diagnostic."""
MAX_ENDPOINTS = 16

is_trusted_variable = re.compile(
    rf"OTEL_EXPORTER_OTLP_(?:TRACES_|LOGS_|METRICS_)?HEADERS|{ENDPOINTS}|{ALL_HEADERS}|GITPLUS_OTLP_\w+"
).fullmatch
"""Variables that can carry a credential, and so reach trusted steps only."""
