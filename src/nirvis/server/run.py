"""Start the service."""

import ipaddress
import os
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

import uvicorn

from nirvis.errors import NirvisError
from nirvis.faces.find import load_networks
from nirvis.gallery import Gallery
from nirvis.progress import log
from nirvis.server.app import create_app
from nirvis.watch import Event, Watcher

_PARTING_SECONDS = 3  # For requests under way, after SIGTERM.


def serve(
    gallery: Gallery,
    host: str,
    port: int,
    announce: Callable[[str], None],
    watcher: Watcher | None,
    show: Callable[[Event], None],
) -> None:
    """Serve until interrupted. The token is NIRVIS_TOKEN, or else one that is made now."""
    given = os.environ.get("NIRVIS_TOKEN", "").strip()
    token = given or secrets.token_urlsafe(24)
    # Missing weights should stop the start, not the first request.
    gallery.load()
    load_networks()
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
    config = uvicorn.Config(
        create_app(gallery, token, watcher),
        log_level="warning",
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=_PARTING_SECONDS,
    )
    with ExitStack() as stack:
        if watcher:
            stack.enter_context(watcher)
        # After the #, the token reaches the page but no log or proxy.
        announce(f"Serving {gallery.path} at {address}" + ("" if given else f"#token={token}"))
        if watcher:
            printer = threading.Thread(target=_show_all, args=(watcher, show), daemon=True)
            printer.start()
            stack.callback(printer.join, _PARTING_SECONDS)
            stack.callback(watcher.stop)
        uvicorn.Server(config).run([listener])


def _show_all(watcher: Watcher, show: Callable[[Event], None]) -> None:
    with suppress(OSError):  # The cameras don't depend on anyone reading the output.
        for event in watcher:
            show(event)
