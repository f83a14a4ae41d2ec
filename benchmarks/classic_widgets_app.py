"""The surface page with our controls or, given `?classic=1`, with Panel's classic widgets in their place."""

from contextlib import ExitStack
from unittest.mock import patch

import panel as pn
import param

from ratescape_explorer.pages.surface import view
from ratescape_explorer.shell import layout, lessons, settings
from ratescape_explorer.shell.controls import Stepped

SIZE = {"sizing_mode": "stretch_width", "margin": 0}


def control(parameter, **options):
    if isinstance(parameter, Stepped):
        return pn.widgets.DiscreteSlider.from_param(parameter, options=list(parameter.stops), **SIZE)
    if isinstance(parameter, param.Selector):
        return pn.widgets.RadioButtonGroup.from_param(parameter, **SIZE)
    whole = isinstance(parameter, param.Integer)
    kind = pn.widgets.EditableIntSlider if whole else pn.widgets.EditableFloatSlider
    return kind.from_param(parameter, **SIZE, **options)


def button(label, action, **_look):
    return pn.widgets.Button(name=label, on_click=lambda _: action())


CLASSIC = {
    "control": control,
    "button": button,
    "select": lambda parameter: pn.widgets.Select.from_param(parameter, **SIZE),
}

pn.extension("katex")
with ExitStack() as patches:
    for module in (view, layout, lessons, settings) if "classic" in pn.state.session_args else ():
        for name in CLASSIC.keys() & vars(module).keys():
            patches.enter_context(patch.object(module, name, CLASSIC[name]))
    pn.Column(view.SurfaceView(), css_classes=["ready"], **SIZE).servable()
