"""Start the service."""

import ipaddress
import os
import secrets
import socket
from collections.abc import Callable

import uvicorn

from nirvis.errors import NirvisError
from nirvis.faces import detect, landmarks
from nirvis.gallery import Gallery
from nirvis.progress import log
from nirvis.server.app import create_app


def serve(gallery: Gallery, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. The token is NIRVIS_TOKEN, or else one that is made now."""
    given = os.environ.get("NIRVIS_TOKEN", "").strip()
    token = given or secrets.token_urlsafe(24)
    # Missing weights should stop the start, not the first request.
    gallery.load()
    detect.network()
    landmarks.network()
    is_v6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET
        )
    except OSError as error:
        raise NirvisError(f"can't listen on {host}, port {port} ({error.strerror})") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        log.warning("Other machines can connect, and plain HTTP isn't encrypted: put TLS in front.")
    address = f"http://{f'[{host}]' if is_v6 else host}:{listener.getsockname()[1]}/"
    # After the #, the token reaches the page but no log or proxy.
    announce(f"Serving {gallery.path} at {address}" + ("" if given else f"#token={token}"))
    config = uvicorn.Config(
        create_app(gallery, token), log_level="warning", ws="none", lifespan="off"
    )
    uvicorn.Server(config).run([listener])
