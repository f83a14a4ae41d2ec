"""Compact widgets, each tied both ways to a Parameter, from which it takes its label, bounds and choices."""

from collections.abc import Callable, Sequence
from typing import Any

import param
from panel.custom import JSComponent

from ratescape_explorer.shell.text import asset

SHORT_LABEL = "label .caption { min-width: 0 !important; }"  # a stylesheet, for a narrow place


class Control(JSComponent):
    """One of the browser's own form controls. A plot follows it sooner than it does Panel's classic widgets.

    `on_choice` hears the visitor's moves alone: setting `value` only shows it.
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
    step = param.Number(default=1, doc="From 1 up, only whole numbers may be typed. 0 is any step.")
    stops = param.List(doc="The values that a slider steps through, in place of even steps.")
    bounds = param.List(doc="What may be typed, if that is more than the slider spans.")
    variant = param.String(default="outlined")
    disabled = param.Boolean()
    imposed = param.Number(default=None, doc="Locks a slider at this reading, and leaves `value` for later.")

    _esm = asset("element.js", "control.js")
    _stylesheets = [asset("colours.css", "control.css")]  # noqa: RUF012
    _rename = {"value": None}  # noqa: RUF012

    def __init__(self, kind: str, on_choice: Callable[[Any], object], **options: Any) -> None:
        if "width" not in options and kind not in ("button", "switch"):
            options["sizing_mode"] = "stretch_width"
        super().__init__(kind=kind, **{"margin": 0 if kind == "slider" else (3, 0), **options})
        self._on_choice = on_choice
        self._in_browser = self.value
        self.sent = [0, self.value]
        self.param.watch(self._send, "value")

    def choose(self, value: object) -> None:
        """As the visitor would."""
        self.value = value
        self._on_choice(value)

    # Values travel as messages. Synced properties wait 50 ms, and their echoes can pull a moving slider back.
    def _handle_msg(self, value: object) -> None:
        self._in_browser = value
        self.choose(value)

    def _send(self, _event: object) -> None:
        if self.value != self._in_browser:
            self._in_browser = self.value
            self.sent = [self.sent[0] + 1, self.value]


class Stepped(param.Number):
    """A number whose slider has a few `stops`. Any number between them may be typed, or set by a link."""

    __slots__ = ("stops",)

    def __init__(self, *, default: float, stops: Sequence[float], label: str) -> None:
        self.stops = list(stops)
        super().__init__(default=default, bounds=(min(stops), max(stops)), label=label)


class Count(Stepped, param.Integer):
    """A whole number whose slider has a few stops."""


def control(parameter: param.Parameter, **options: Any) -> Control:
    """The usual control for a Parameter: a switch, a slider, a text box, or its choices side by side."""
    if isinstance(parameter, param.Selector):
        return _chooser("toggle", parameter, options)
    if isinstance(parameter, param.Number):
        return _slider(parameter, options)
    return _tied("switch" if isinstance(parameter, param.Boolean) else "text", parameter, options)


def select(parameter: param.Selector, **options: Any) -> Control:
    """A drop-down list. Give the Selector a dict of objects to label the choices."""
    return _chooser("select", parameter, options)


def field(parameter: param.Integer) -> Control:
    """A box for a whole number, with no slider. One that is out of bounds is refused in place."""
    start, end = parameter.bounds
    return _tied("number", parameter, {"start": start, "end": end})


def button(label: str, action: Callable[[], object], **options: Any) -> Control:
    """`variant` is "outlined", "text" or, for the one main action of a page, "contained"."""
    return Control("button", lambda _click: action(), label=label, **{"align": "center", **options})


def _slider(parameter: param.Number, options: dict[str, Any]) -> Control:
    start, end = parameter.get_soft_bounds()
    step = parameter.step or int(isinstance(parameter, param.Integer))
    span = {"start": start, "end": end, "step": step, "stops": getattr(parameter, "stops", [])}
    bounds = list(parameter.bounds) if parameter.softbounds else []
    return _tied("slider", parameter, {**span, "bounds": bounds, **options})


def _chooser(kind: str, parameter: param.Selector, options: dict[str, Any]) -> Control:
    objects, options = list(parameter.objects), {"choices": list(parameter.get_range()), **options}
    return _tied(kind, parameter, options, objects.index, objects.__getitem__)


def _tied(
    kind: str,
    parameter: param.Parameter,
    options: dict[str, Any],
    shown: Callable[[Any], Any] = lambda value: value,
    meant: Callable[[Any], Any] = lambda value: value,
) -> Control:
    owner, name = parameter.owner, parameter.name
    options = {"label": parameter.label, "value": shown(getattr(owner, name)), **options}
    widget = Control(kind, lambda value: setattr(owner, name, meant(value)), **options)
    owner.param.watch(lambda _event: widget.param.update(value=shown(getattr(owner, name))), name)
    return widget
