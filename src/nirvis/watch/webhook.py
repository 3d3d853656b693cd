"""POST each event to an address."""

import base64
import http.client
from contextlib import closing
from urllib.parse import quote, unquote, urlsplit

from nirvis.errors import NirvisError
from nirvis.watch.events import Event
from nirvis.watch.outbox import FRESH_SECONDS, Outbox, Refused

_ANSWER_SECONDS = 5.0
_WORTH_RETRYING = (408, 425, 429)
_CONNECTIONS = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}


class Webhook:
    """It follows no redirect and uses no proxy, so that events go only where the user said."""

    def __init__(self, address: str) -> None:
        try:
            parts = urlsplit(address)
            self._connect = _CONNECTIONS[parts.scheme]
            self._host, self._port = parts.hostname or "", parts.port
            self._connect(self._host.encode("idna").decode(), self._port)
            if not self._host:
                raise ValueError
        except (KeyError, ValueError, http.client.InvalidURL):  # Their words repeat the address.
            raise NirvisError("a webhook's address is like http://host:port/path") from None
        target = (parts.path or "/") + f"?{parts.query}" * bool(parts.query)
        self._target = quote(target, safe="/?&=%+:@,;~!$'()*")
        self._headers = {"Content-Type": "application/json"}
        if parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}").encode()
            self._headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        self.outbox = Outbox("webhook", self._send)

    def _send(self, event: Event) -> None:
        with closing(self._connect(self._host, self._port, timeout=FRESH_SECONDS / 2)) as server:
            server.connect()
            server.sock.settimeout(_ANSWER_SECONDS)
            server.request("POST", self._target, event.encoded(), self._headers)
            try:
                status = server.getresponse().status
            except TimeoutError as error:  # It has the event, and a second would be a double.
                raise Refused("no answer in time") from error
            except http.client.HTTPException as error:
                raise OSError("no HTTP answer") from error
        if status >= 300:
            raise (OSError if status >= 500 or status in _WORTH_RETRYING else Refused)(
                f"status {status}"
            )

    def post(self, event: Event) -> None:
        self.outbox.post(event)

    def close(self) -> None:
        self.outbox.close()
