"""A scripted model provider on loopback. Its ledger is the truth that an audit is compared with."""

from demo.model_server.script import Call, Reply, Tool
from demo.model_server.server import ModelServer

__all__ = ["Call", "ModelServer", "Reply", "Tool"]
