"""watch and serve."""

import json as json_module
from typing import TYPE_CHECKING, Annotated

from click.exceptions import Exit

import nirvis
from nirvis.cli import options
from nirvis.cli.output import say
from nirvis.cli.signals import stop_on_signals
from nirvis.cli.signature import Argument, Option
from nirvis.defaults import IDENTIFY_FAR
from nirvis.errors import NirvisError

if TYPE_CHECKING:
    from nirvis.watch import Event

_SOURCE = (
    "A stream's address, a camera's index or a video. "
    "Give an address with a password as env:VARIABLE or @FILE."
)
Webhook = Annotated[str | None, Option(metavar="URL", help="POST each event there.")]
Mqtt = Annotated[
    str | None, Option(metavar="URL", help="Publish each event to mqtt://host[:port].")
]
KeepDays = Annotated[
    float | None, Option(help="From now on, forget visits after so many days. [at first: 30]")
]
KeepUnknownDays = Annotated[
    float | None, Option(help="The same for unknown visitors. [at first: 7]")
]


def _line(event: "Event") -> str:
    from nirvis.decision import Who

    who = "someone unknown" if event.match is None else Who(event.match, event.id)
    what = {
        "recognised": f"{who} ({event.score or 0:.2f})",
        "unknown": f"{who}, visit {event.visit}",
        "left": f"{who} left",
        "camera_down": "the camera is down",
        "camera_up": "the camera is up",
    }
    return f"{event.time:%Y-%m-%d %H:%M:%S}  {event.camera}: {what[event.event]}"


def watch(
    gallery: options.GalleryFile,
    sources: Annotated[list[str], Argument(metavar="[NAME=]SOURCE...", help=_SOURCE)],
    webhook: Webhook = None,
    mqtt: Mqtt = None,
    far: options.StrangerRate = IDENTIFY_FAR,
    seconds: Annotated[float | None, Option(min=0.1, help="Stop after this long.")] = None,
    keep_days: KeepDays = None,
    keep_unknown_days: KeepUnknownDays = None,
    json: options.Json = False,
) -> None:
    """Watch cameras: say who comes as it happens, and log the visits."""
    with nirvis.Gallery(gallery, create=False) as opened, stop_on_signals() as stop:
        watcher = nirvis.Watcher(
            opened, sources, webhook=webhook, mqtt=mqtt, far=far, seconds=seconds,
            keep_days=keep_days, keep_unknown_days=keep_unknown_days, stop=stop,
        )  # fmt: skip
        with watcher:
            for event in watcher:
                say(json_module.dumps(event.as_json()) if json else _line(event))
    cameras = watcher.cameras.values()
    if any(camera.state == "down" for camera in cameras):
        raise Exit(1 if any(camera.looks for camera in cameras) else 2)


def serve(
    gallery: options.GalleryFile,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    model: options.GalleryModel = None,
    no_faces: options.NoFaces = False,
    camera: Annotated[
        list[str] | None, Option(metavar="[NAME=]SOURCE", help=f"Watch it too. {_SOURCE}")
    ] = None,
    webhook: Webhook = None,
    mqtt: Mqtt = None,
    far: Annotated[
        float, Option(metavar="RATE", help="The share of strangers whom a camera may name.")
    ] = IDENTIFY_FAR,
    keep_days: KeepDays = None,
    keep_unknown_days: KeepUnknownDays = None,
    json: options.Json = False,
) -> None:
    """Serve a gallery over HTTP, with the operator's console."""
    from nirvis.server.run import serve

    if not camera and (webhook or mqtt or keep_days or keep_unknown_days):
        raise NirvisError("--webhook, --mqtt and --keep-days need a --camera to watch")
    with nirvis.Gallery(gallery, model, faces=not no_faces) as opened, stop_on_signals():
        watcher = None
        if camera:
            watcher = nirvis.Watcher(
                opened, camera, webhook=webhook, mqtt=mqtt, far=far,
                keep_days=keep_days, keep_unknown_days=keep_unknown_days,
            )  # fmt: skip

        def show(event: "Event") -> None:
            say(json_module.dumps(event.as_json()) if json else _line(event))

        serve(opened, host, port, say, watcher, show)
