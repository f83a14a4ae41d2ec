"""Arrangements that fold to the width of a phone. A Parameter placed in one appears as its control."""

from typing import Any

import panel as pn
import param

from ratescape_explorer.shell.controls import control
from ratescape_explorer.shell.text import html

_CONTROLS = ":host { flex: 0 0 auto; } @media (max-width: 740px) { :host { flex: 1 1 100% !important; } }"


def _placed(item: object) -> object:
    return control(item) if isinstance(item, param.Parameter) else item


def row(*items: Any, gap: int = 20, styles: dict[str, str] | None = None, **options: Any) -> pn.Row:
    """Side by side, wrapping onto further lines when there is no room."""
    styles = {"flex-wrap": "wrap", "gap": f"4px {gap}px", "align-content": "flex-start", **(styles or {})}
    return pn.Row(
        *map(_placed, items), styles=styles, **{"sizing_mode": "stretch_width", "margin": 0, **options}
    )


def stack(*items: Any, **options: Any) -> pn.Column:
    """One above another, as wide as there is room for."""
    return pn.Column(*map(_placed, items), **{"sizing_mode": "stretch_width", "margin": 0, **options})


def column(*items: Any, basis: int = 320, grow: int = 1, **options: Any) -> pn.Column:
    """A stack inside a `row`. It wraps below `basis` pixels, and takes `grow` shares of spare room."""
    styles = {"flex": f"{grow} 1 {basis}px", "min-width": "0"}
    return stack(*items, styles=styles, **options)


def group(title: str, *controls: Any, **options: Any) -> pn.Column:
    """Controls under a small heading."""
    heading = html(f"<h3>{title}</h3>", margin=(0, 0, 2, 0))
    return stack(heading, *controls, **{"margin": (6, 0), **options})


def workbench(controls: list[Any], *results: Any) -> pn.Row:
    """A page's body: controls on the left, results on the right."""
    rule = "1px solid #8884"
    left = pn.Column(*map(_placed, controls), width=272, margin=0, stylesheets=[_CONTROLS])
    return row(left, column(*results, basis=420), gap=24, styles={"border-top": rule, "padding-top": "6px"})


def plot(figure: Any = None, **options: Any) -> pn.pane.HoloViews:
    """A pane for a HoloViews plot made with `style.frame`; update it through `.object`."""
    return pn.pane.HoloViews(
        figure, **{"sizing_mode": "stretch_width", "margin": 0, "linked_axes": False, **options}
    )
