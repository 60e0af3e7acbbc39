"""Import `grpc` from here. Left alone it logs into the agent's terminal, and pauses each time that we start `git`."""

import os

os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import grpc

__all__ = ["grpc"]
