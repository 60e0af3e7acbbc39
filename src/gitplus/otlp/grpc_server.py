"""OTLP/gRPC on a private loopback port, to which the receiver relays HTTP/2 connections."""

import asyncio
from functools import partial

from gitplus.errors import BadInput, GitPlusError, TooLarge
from gitplus.otlp import limits, replies
from gitplus.otlp.intake import SESSION_HEADER, Intake
from gitplus.otlp.quiet_grpc import grpc
from gitplus.otlp.recode import GRPC_METHODS
from gitplus.otlp.request import MAX_BODY_BYTES, Request, Signal


class GrpcServer:
    """Started for the first gRPC client, since most runs have none. It runs on the receiver's event loop."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        # On the wire a stream of one message is a unary call. This way the token is checked before it is read.
        handlers = [
            grpc.method_handlers_generic_handler(
                method.split("/")[1], {"Export": grpc.stream_unary_rpc_method_handler(partial(self._export, signal))}
            )
            for signal, method in GRPC_METHODS.items()
        ]
        options = [("grpc.max_receive_message_length", MAX_BODY_BYTES), ("grpc.so_reuseport", 0)]
        self._server = grpc.aio.server(handlers=handlers, options=options)
        self._port = self._server.add_insecure_port("127.0.0.1:0")
        self._started = asyncio.ensure_future(self._server.start())

    async def port(self) -> int:
        await self._started
        return self._port

    async def stop(self, grace: float) -> None:
        """Let the calls in progress finish."""
        await self._started
        await self._server.stop(grace)

    async def _export(self, signal: Signal, _: object, context: "grpc.aio.ServicerContext[bytes, bytes]") -> bytes:
        metadata = {key: str(value) for key, value in context.invocation_metadata() or ()}
        if not self._intake.admits(metadata.get("authorization", "").encode()):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "The token is missing or wrong")
        try:
            request = Request(
                signal, "protobuf", await self._read(context), metadata.get(SESSION_HEADER), over_grpc=True
            )
            return replies.success(signal, "protobuf", await asyncio.wrap_future(self._intake.submit(request)))
        except GitPlusError as error:
            await context.abort(_code(error), str(error))

    async def _read(self, context: "grpc.aio.ServicerContext[bytes, bytes]") -> bytes:
        """gRPC itself refuses a message that is too large. To us that looks like a sender who hung up."""
        body: object = None
        error = GitPlusError(
            f"A gRPC request was cut off, stalled, or over {MAX_BODY_BYTES >> 20} MiB", "Send it again."
        )
        try:
            async with asyncio.timeout(limits.SILENCE_SECONDS):
                body = await context.read()
        except TimeoutError:
            pass
        finally:
            if not isinstance(body, bytes):
                self._intake.refused(error)
        if isinstance(body, bytes):
            return body
        raise error


def _code(error: GitPlusError) -> grpc.StatusCode:
    if isinstance(error, TooLarge):
        return grpc.StatusCode.RESOURCE_EXHAUSTED
    return grpc.StatusCode.INVALID_ARGUMENT if isinstance(error, BadInput) else grpc.StatusCode.UNAVAILABLE
