"""Compact widgets, each tied both ways to a Parameter, from which it takes its label, bounds and choices."""

from bisect import insort
from collections.abc import Callable, Sequence
from typing import Any

import param
from panel.custom import JSComponent

from ratescape_explorer.shell.text import asset


class Control(JSComponent):
    """One of the browser's own form controls. A page of thirty opens 0.6 s sooner than with Material's.

    Where there are `choices`, `value` is a position among them.
    """

    kind = param.String()
    label = param.String()
    value = param.Parameter()
    sent = param.List(doc="`value` as last set on the server, after a serial number.")
    choices = param.List()
    hidden = param.List(doc="Positions of choices that are not on offer just now.")
    start = param.Number(default=None)
    end = param.Number(default=None)
    step = param.Number(default=1)
    variant = param.String(default="outlined")
    disabled = param.Boolean()
    imposed = param.Number(default=None, doc="Locks a slider at this reading, and leaves `value` for later.")

    _esm = asset("element.js", "control.js")
    _stylesheets = [asset("colours.css", "control.css")]  # noqa: RUF012
    _rename = {"value": None}  # noqa: RUF012

    def __init__(self, kind: str, action: Callable[[], object] = lambda: None, **options: Any) -> None:
        sizing = (
            {} if "width" in options or kind in ("button", "switch") else {"sizing_mode": "stretch_width"}
        )
        super().__init__(kind=kind, **{"margin": (3, 0), **sizing, **options})
        self._action = action
        self._in_browser = self.value
        self.sent = [0, self.value]
        self.param.watch(self._send, "value")

    # Values travel as messages. Synced properties wait 50 ms, and their echoes can pull a moving slider back.
    def _handle_msg(self, value: object) -> None:
        if self.kind == "button":
            self._action()
        else:
            self._in_browser = value
            self.value = value

    def _send(self, _event: object) -> None:
        if self.value != self._in_browser:
            self._in_browser = self.value
            self.sent = [self.sent[0] + 1, self.value]


class Count(param.Integer):
    """A whole number whose slider has a few `stops`. A link or a script may set any number between them."""

    __slots__ = ("stops",)

    def __init__(self, *, default: int, stops: Sequence[int], label: str) -> None:
        self.stops = tuple(stops)
        super().__init__(default=default, bounds=(min(stops), max(stops)), label=label)


def slider(parameter: param.Parameter, **options: Any) -> Control:
    """For a Number or Integer with bounds (or soft bounds) and a step, a Count, or a Selector of numbers."""
    if isinstance(parameter, Count):
        return _count_slider(parameter, {"margin": 0, **options})
    if isinstance(parameter, param.Selector):
        return _chooser("slider", parameter, {"margin": 0, **options})
    start, end = parameter.get_soft_bounds()
    step = parameter.step or (1 if isinstance(parameter, param.Integer) else 0.01)
    return _tied("slider", parameter, {"start": start, "end": end, "step": step, "margin": 0, **options})


def select(parameter: param.Selector, **options: Any) -> Control:
    """A drop-down list. Give the Selector a dict of objects to label the choices."""
    return _chooser("select", parameter, options)


def toggle(parameter: param.Selector, **options: Any) -> Control:
    """Two to four choices, side by side."""
    return _chooser("toggle", parameter, options)


def switch(parameter: param.Boolean, **options: Any) -> Control:
    return _tied("switch", parameter, options)


def field(parameter: param.Number | param.String, **options: Any) -> Control:
    """A box to type a number or a line of text in. A number out of bounds is refused in place."""
    if isinstance(parameter, param.String):
        return _tied("text", parameter, options)
    start, end = parameter.bounds or (None, None)
    whole = isinstance(parameter, param.Integer)
    return _tied("number", parameter, {"start": start, "end": end, "step": int(whole), **options})


def button(label: str, action: Callable[[], object], **options: Any) -> Control:
    """`variant` is "outlined", "text" or, for the one main action of a page, "contained"."""
    return Control("button", action, label=label, **{"align": "center", **options})


def _count_slider(parameter: Count, options: dict[str, Any]) -> Control:
    """A value between the stops becomes one more stop."""
    stops = sorted({*parameter.stops, _value(parameter)})

    def labels() -> list[str]:
        return [f"{stop:,}" for stop in stops]

    def position(value: int) -> int:
        if value not in stops:
            insort(stops, value)
            control.choices = labels()
        return stops.index(value)

    control = _tied("slider", parameter, {"choices": labels(), **options}, position, stops.__getitem__)
    return control


def _chooser(kind: str, parameter: param.Selector, options: dict[str, Any]) -> Control:
    def labels() -> list[str]:
        named = parameter.get_range().items()
        return [f"{value:,}" if name == str(value) and type(value) is int else name for name, value in named]

    def position(value: object) -> int:
        return parameter.objects.index(value) if value in parameter.objects else -1

    control = _tied(
        kind, parameter, {"choices": labels(), **options}, position, lambda at: list(parameter.objects)[at]
    )
    parameter.owner.param.watch(
        lambda _: control.param.update(choices=labels(), value=position(_value(parameter))),
        parameter.name,
        what="objects",
    )
    return control


def _value(parameter: param.Parameter) -> Any:
    return getattr(parameter.owner, parameter.name)


def _tied(
    kind: str,
    parameter: param.Parameter,
    options: dict[str, Any],
    shown: Callable[[Any], Any] = lambda value: value,
    meant: Callable[[Any], Any] = lambda value: value,
) -> Control:
    control = Control(kind, **{"label": parameter.label, "value": shown(_value(parameter)), **options})

    def to_view(event: param.parameterized.Event) -> None:
        if event.new != shown(_value(parameter)):
            setattr(parameter.owner, parameter.name, meant(event.new))

    control.param.watch(to_view, "value")
    parameter.owner.param.watch(
        lambda _: control.param.update(value=shown(_value(parameter))), parameter.name
    )
    return control
