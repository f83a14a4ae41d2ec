"""Compact widgets, each tied both ways to a Parameter, from which it takes its label and bounds."""

from collections.abc import Callable, Mapping
from typing import Any

import panel_material_ui as pmui
import param

_FULL_WIDTH = {"sizing_mode": "stretch_width", "size": "small"}
_BUTTON = {"&&": {"fontSize": "13px", "letterSpacing": 0, "padding": "3px 10px", "boxShadow": "none"}}
_ONE_LINE = {
    "&.MuiFormControl-root": {"flexDirection": "row", "alignItems": "center", "height": "27px"},
    "& .MuiFormLabel-root": {"flex": "0 0 122px", "fontSize": "13px", "whiteSpace": "nowrap"},
    "& strong": {"color": "text.primary", "fontVariantNumeric": "tabular-nums"},
}


def slider(parameter: param.Parameter, **options: Any) -> Any:
    """For a Number or Integer with bounds (or soft bounds) and a step, or for a Selector of numbers."""
    if isinstance(parameter, param.Selector):
        labels = {f"{value:,}": value for value in parameter.objects}
        return _tied(
            bare_slider(pmui.DiscreteSlider, label=parameter.label, options=labels, **options), parameter
        )
    kind = pmui.IntSlider if isinstance(parameter, param.Integer) else pmui.FloatSlider
    start, end = parameter.get_soft_bounds()
    step = parameter.step or (1 if kind is pmui.IntSlider else 0.01)
    options = {"label": parameter.label, "start": start, "end": end, "step": step, **options}
    if kind is pmui.FloatSlider:
        options.setdefault("format", "0.000" if step < 0.01 else "0.00" if step < 0.1 else "0.0")
    return _tied(bare_slider(kind, value=_value(parameter), **options), parameter)


def bare_slider(kind: Any = pmui.FloatSlider, **options: Any) -> Any:
    """A slider on one line, tied to nothing."""
    widget = kind(**{**_FULL_WIDTH, "margin": 0, "tooltips": False, "sx": _ONE_LINE, **options})
    widget._debounce = 1  # Panel waits 50 ms before each change; a Follower drops stale ones instead
    return widget


def select(parameter: param.Selector, **options: Any) -> pmui.Select:
    """A drop-down list. Give the Selector a dict of objects to label the choices."""
    defaults = {**_FULL_WIDTH, "margin": (8, 0, 4, 0), "label": parameter.label}
    return _tied(pmui.Select(options=_choices(parameter), **{**defaults, **options}), parameter)


def toggle(parameter: param.Selector, **options: Any) -> pmui.RadioButtonGroup:
    """Two to four choices, side by side."""
    look = {"& .MuiToggleButton-root": {"padding": "3px 8px", "textTransform": "none", "fontSize": "13px"}}
    defaults = {**_FULL_WIDTH, "margin": (3, 0), "label": "", "variant": "outlined", "sx": look}
    return _tied(pmui.RadioButtonGroup(options=_choices(parameter), **{**defaults, **options}), parameter)


def switch(parameter: param.Boolean, **options: Any) -> pmui.Switch:
    look = {"& .MuiFormControlLabel-label": {"fontSize": "13px"}}
    defaults = {"size": "small", "margin": (3, 0, 3, 6), "label": parameter.label, "sx": look}
    return _tied(pmui.Switch(**{**defaults, **options}), parameter)


def field(parameter: param.Number | param.String, **options: Any) -> Any:
    """A box to type a number or a line of text in."""
    defaults = {**_FULL_WIDTH, "margin": (8, 0, 4, 0), "label": parameter.label, "value": _value(parameter)}
    if isinstance(parameter, param.String):
        return _tied(pmui.TextInput(**{**defaults, **options}), parameter)
    kind = pmui.IntInput if isinstance(parameter, param.Integer) else pmui.FloatInput
    start, end = parameter.bounds or (None, None)
    defaults |= {"start": start, "end": end, "step": parameter.step or 1}
    return _tied(kind(**{**defaults, **options}), parameter)


def button(label: str, action: Callable[[], object], **options: Any) -> pmui.Button:
    """Give the one main action of a page `variant="contained"`."""
    defaults = {"variant": "outlined", "size": "small", "margin": (3, 0), "align": "center", "sx": _BUTTON}
    return pmui.Button(label=label, on_click=lambda _event: action(), **{**defaults, **options})


def _value(parameter: param.Parameter) -> Any:
    return getattr(parameter.owner, parameter.name)


def _choices(parameter: param.Selector) -> Mapping[str, Any]:
    return dict(parameter.get_range())


def _tied(widget: Any, parameter: param.Parameter) -> Any:
    def to_view(event: param.parameterized.Event) -> None:
        if event.new is None and not parameter.allow_None:  # an emptied box
            widget.value = _value(parameter)
        elif event.new != _value(parameter):
            setattr(parameter.owner, parameter.name, event.new)

    def to_widget(_event: param.parameterized.Event) -> None:
        widget.value = _value(parameter)

    widget.value = _value(parameter)
    widget.param.watch(to_view, "value")
    parameter.owner.param.watch(to_widget, parameter.name)
    return widget
