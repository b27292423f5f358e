"""The server's socket. It is opened before the model is loaded, so that a taken port fails at once."""

import ipaddress
import socket

from geodit.app.server.config import TOKEN_RECIPE, Config
from geodit.errors import GeoditError


def listen(config: Config, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(config.host, port, type=socket.SOCK_STREAM)[0]
        if config.token is None and not is_loopback(str(address[0])):
            raise GeoditError(
                f"other machines can reach {config.host}, so it needs --token or GEODIT_TOKEN; "
                f"make one with: {TOKEN_RECIPE}"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise GeoditError(
            f"can't listen on {config.host}, port {port}: {error}; choose another --port or --host"
        ) from error
    # Connections inherit this. Without it, each answer's body would wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(host: str) -> bool:
    """Whether a name can only mean this machine, whatever a DNS server says."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def address_of(listener: socket.socket) -> str:
    """The URL at which this machine reaches a socket."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
