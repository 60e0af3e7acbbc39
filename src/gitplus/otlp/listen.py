"""Opens the receiver's socket. This is apart from the receiver so that `run` can start its child without waiting."""

import ipaddress
import socket

from gitplus.errors import BadInput


def listen(host: str = "127.0.0.1", port: int = 0, *, tls: bool = False) -> tuple[socket.socket, str]:
    """A listening socket and its URL. Port 0 picks a free one. Only a loopback address may go without TLS."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not tls and not ipaddress.ip_address(address[0]).is_loopback:
            raise BadInput(f"{host} is not a loopback address, so it needs TLS", "Pass --tls-cert and --tls-key.")
        listener = socket.create_server(address, family=family, backlog=1024)
    except OSError as error:
        raise BadInput(
            f"Cannot listen on {host}:{port}: {error.strerror}", "Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if ":" in host else host
    return listener, f"{'https' if tls else 'http'}://{shown}:{listener.getsockname()[1]}"
