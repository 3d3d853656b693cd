"""Publish each event to an MQTT broker."""

import json
import socket
import threading
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from nirvis.errors import NirvisError
from nirvis.progress import log
from nirvis.watch.discovery import discovery, status_topic, topic
from nirvis.watch.events import Event
from nirvis.watch.outbox import FRESH_SECONDS, Outbox

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_SECONDS = 15


class Mqtt:
    """Events and names go at quality of service 0 and unretained, so that neither the client nor
    the broker keeps one for later. Only availability and discovery are retained."""

    def __init__(self, address: str, cameras: Iterable[str]) -> None:
        try:
            parts = urlsplit(address)
            host, port = parts.hostname or "", parts.port or _PORTS[parts.scheme]
            if not (host.encode("idna") and parts.scheme in _PORTS):
                raise ValueError
        except (KeyError, ValueError):  # Their words would repeat the address.
            raise NirvisError("a broker's address is like mqtt://user:password@host:1883") from None
        self._is_up = dict.fromkeys(cameras, False)
        self._status, self._lock = status_topic(self._is_up), threading.Lock()
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if parts.scheme == "mqtts":
            client.tls_set()
        client.will_set(self._status, "offline", retain=True)
        client.reconnect_delay_set(1, 4)
        client.on_connect, client.on_socket_open = self._introduce, _limit_delay
        client.connect_async(host, port, _KEEPALIVE_SECONDS)
        client.loop_start()
        self._was_refused = False
        self.outbox = Outbox("broker", self._send)

    def _introduce(self, client: Client, _: object, __: object, reason: Any, ___: object) -> None:
        """At each connection, as a broker that was restarted may have forgotten all."""
        if reason.is_failure:
            if not self._was_refused:
                log.warning("The broker refused the connection (%s).", reason)
            self._was_refused = True
            return
        for camera in self._is_up:
            for name, config in discovery(camera, self._status).items():
                client.publish(name, json.dumps(config), retain=True)
            self._say_availability(camera)
        client.publish(self._status, "online", retain=True)

    def _say_availability(self, camera: str) -> None:
        with self._lock:
            state = "online" if self._is_up[camera] else "offline"
            self._client.publish(topic(camera, "availability"), state, retain=True)

    def _send(self, event: Event) -> None:
        client = self._client
        if (
            not client.is_connected()
            or client.publish(topic(event.camera, "event"), event.encoded()).rc
        ):
            raise OSError("not connected")
        if event.event in ("recognised", "unknown"):
            client.publish(topic(event.camera, "person"), event.match or "unknown")

    def post(self, event: Event) -> None:
        if (is_up := event.event != "camera_down") != self._is_up[event.camera]:
            self._is_up[event.camera] = is_up
            self._say_availability(event.camera)
        self.outbox.post(event)

    def close(self) -> None:
        self.outbox.close()
        for camera in self._is_up:
            self._is_up[camera] = False
            self._say_availability(camera)
        self._client.publish(self._status, "offline", retain=True)
        self._client.disconnect()
        self._client.loop_stop()


def _limit_delay(_: Client, __: object, connection: Any) -> None:
    """Without the second, the system would deliver a name whenever a broken network mends."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if option := getattr(socket, "TCP_USER_TIMEOUT", None):
        connection.setsockopt(socket.IPPROTO_TCP, option, int(1000 * FRESH_SECONDS))
