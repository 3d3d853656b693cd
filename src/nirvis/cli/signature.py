"""Make Click commands of annotated functions.

Typer does the same, but loading it and Pydantic takes longer than a whole command on one picture.
"""

import inspect
from collections.abc import Callable
from enum import Enum
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

import click

Function = TypeVar("Function", bound=Callable[..., None])


class Argument:
    def __init__(self, *, metavar: str | None = None, help: str = "") -> None:
        self.metavar, self.help = metavar, help


class Option:
    """Without a `flag`, it is named after its parameter."""

    def __init__(
        self,
        flag: str | None = None,
        *,
        metavar: str | None = None,
        help: str = "",
        min: float | None = None,
        max: float | None = None,
        parser: Callable[[str], object] | None = None,
    ) -> None:
        self.flag, self.metavar, self.help = flag, metavar, help
        self.limits, self.parser = (min, max), parser


class _Command(click.Command):
    """Click itself leaves arguments out of the help."""

    def __init__(self, name: str, function: Callable[..., None]) -> None:
        self._explained: list[tuple[str, str]] = []
        parameters = map(self._parameter, inspect.signature(function).parameters.values())
        super().__init__(name, callback=function, params=list(parameters), help=function.__doc__)

    def _parameter(self, parameter: inspect.Parameter) -> click.Parameter:
        kind, about = get_args(parameter.annotation)
        if isinstance(kind, UnionType):
            (kind,) = set(get_args(kind)) - {NoneType}
        if is_list := get_origin(kind) is list:
            (kind,) = get_args(kind)
        if issubclass(kind, Enum):
            kind = click.Choice(kind)
        settings: dict[str, Any] = {"metavar": about.metavar, "type": kind}
        settings["required"] = parameter.default is parameter.empty
        if is_list:
            settings["callback"] = lambda context, parameter, values: list(values)
        elif not settings["required"]:
            settings["default"] = parameter.default
        if isinstance(about, Argument):
            self._explained += [(about.metavar or parameter.name.upper(), about.help)] * bool(
                about.help
            )
            return click.Argument([parameter.name], nargs=-1 if is_list else 1, **settings)
        if about.limits != (None, None):
            settings["type"] = (click.IntRange if kind is int else click.FloatRange)(*about.limits)
        names = [about.flag or f"--{parameter.name.replace('_', '-')}", parameter.name]
        if kind is bool:
            return click.Option(names, is_flag=True, help=about.help)
        settings["type"] = about.parser or settings["type"]
        return click.Option(names, help=about.help, multiple=is_list, show_default=True, **settings)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self._explained:
            with formatter.section("Arguments"):
                formatter.write_dl(self._explained)
        super().format_options(ctx, formatter)


class Commands(click.Group):
    def register(self, name: str | None = None) -> Callable[[Function], Function]:
        def add(function: Function) -> Function:
            self.add_command(_Command(name or function.__name__, function))
            return function

        return add

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)
