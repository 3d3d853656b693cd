"""The MQTT topics, and the messages from which Home Assistant learns them."""

import hashlib
import re
from collections.abc import Iterable
from importlib.metadata import version


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:6]


def slug(camera: str) -> str:
    """A camera's name as one level of a topic. Different names give different ones."""
    plain = re.sub(r"[^a-zA-Z0-9_-]+", "_", camera)
    return plain if plain == camera else f"{plain.strip('_')}_{_short_hash(camera)}".lstrip("_")


def topic(camera: str, leaf: str) -> str:
    return f"nirvis/{slug(camera)}/{leaf}"


def status_topic(cameras: Iterable[str]) -> str:
    """One for each watcher, as several may share a broker."""
    return f"nirvis/watcher/{_short_hash(repr(sorted(cameras)))}"


def discovery(camera: str, status: str) -> dict[str, dict[str, object]]:
    """For each of a camera's entities, its topic and its configuration."""
    node = f"nirvis_{slug(camera)}"
    shared = {
        "device": {"identifiers": [node], "name": camera, "manufacturer": "nirvis"},
        "origin": {"name": "nirvis", "sw_version": version("nirvis")},
    }
    return {
        f"homeassistant/sensor/{node}/person/config": {
            "name": "Last person",
            "unique_id": f"{node}_person",
            "icon": "mdi:face-recognition",
            "state_topic": topic(camera, "person"),
            "force_update": True,  # The same person may come twice running.
            "availability": [{"topic": status}, {"topic": topic(camera, "availability")}],
            "availability_mode": "all",
            **shared,
        },
        f"homeassistant/binary_sensor/{node}/camera/config": {
            "name": "Camera",
            "unique_id": f"{node}_camera",
            "device_class": "connectivity",
            "state_topic": topic(camera, "availability"),
            "payload_on": "online",
            "payload_off": "offline",
            "availability_topic": status,
            **shared,
        },
    }
