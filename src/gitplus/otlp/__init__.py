"""The OpenTelemetry protocol: decode, receive and export."""
