"""Payload types and signatures."""
