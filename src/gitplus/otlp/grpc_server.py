"""OTLP/gRPC on a private loopback port, to which the receiver relays HTTP/2 connections."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

# gRPC would log into the agent's terminal, and pause its threads each time that we start `git`.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import grpc

from gitplus.errors import BadInput, GitPlusError
from gitplus.otlp import replies
from gitplus.otlp.intake import SESSION_HEADER, Intake
from gitplus.otlp.recode import GRPC_METHODS
from gitplus.otlp.request import MAX_BODY_BYTES, Request, Signal


class GrpcServer:
    """Started for the first gRPC client, since most runs have none."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        handlers = [
            grpc.method_handlers_generic_handler(
                method.split("/")[1], {"Export": grpc.unary_unary_rpc_method_handler(partial(self._export, signal))}
            )
            for signal, method in GRPC_METHODS.items()
        ]
        options = [("grpc.max_receive_message_length", MAX_BODY_BYTES), ("grpc.so_reuseport", 0)]
        self._server = grpc.server(ThreadPoolExecutor(16), handlers, options=options)
        self.port = self._server.add_insecure_port("127.0.0.1:0")
        self._server.start()

    def stop(self, grace: float) -> None:
        """Let the calls in progress finish."""
        self._server.stop(grace).wait()

    def _export(self, signal: Signal, body: bytes, context: grpc.ServicerContext) -> bytes:
        metadata = {key: str(value) for key, value in context.invocation_metadata()}
        if not self._intake.admits(metadata.get("authorization", "").encode()):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "The token is missing or wrong")
        try:
            request = Request(signal, "protobuf", body, metadata.get(SESSION_HEADER), over_grpc=True)
            return replies.success(signal, "protobuf", self._intake.submit(request).result())
        except GitPlusError as error:
            code = grpc.StatusCode.INVALID_ARGUMENT if isinstance(error, BadInput) else grpc.StatusCode.UNAVAILABLE
            context.abort(code, str(error))
