"""What spans the planes: membership changes, verify, sync, redact, gc and policy."""
