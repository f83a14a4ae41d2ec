"""Sliders that start at the fit, what moving them costs, and the surface over the rates of two classes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import param

from ratescape.analysis.class_surfaces import ClassSurfaces, movable_classes, rate_span
from ratescape.analysis.diagnostics import Diagnostics
from ratescape.analysis.result import Fit
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.surfaces import Surface
from ratescape.runtime.arrays import Floats
from ratescape_explorer.pages.fit.tabs import Draw, Tab
from ratescape_explorer.pages.fit.trial import Trial
from ratescape_explorer.plots.fit.surface import class_surface_sketch, subscript
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.plots.style import ESTIMATE, START
from ratescape_explorer.shell.controls import Control, button, toggle
from ratescape_explorer.shell.layout import column, row, stack
from ratescape_explorer.shell.text import html
from ratescape_explorer.words.markup import caption

_NOTCHES = 100  # on each side of the fitted value
_PARAMETER_REACH = 8
_LEAST_SHOWN = 0.005  # in log-likelihood
_FIT, _SLIDERS = replace(ESTIMATE, label="Fit"), replace(START, label="Sliders")


@dataclass(frozen=True)
class Origin:
    """Where the sliders start."""

    fit: Fit
    trial: Trial

    @classmethod
    def of(cls, fit: Fit) -> "Origin":
        return cls(fit, Trial(fit.substitution_model, movable_classes(fit)))


@dataclass(frozen=True)
class Scene:
    origin: Origin
    pair: tuple[int, int]
    trial: Trial
    log_likelihood: float
    surface: Surface
    unreadable: bool


@dataclass(frozen=True)
class Slider:
    """Moves one value of a trial. With `notches` it steps through those, and otherwise from 0 to 1."""

    kind: str
    index: int
    control: Control
    notches: Floats | None


class SurfaceTab(Tab):
    def __init__(self, view: Any) -> None:
        super().__init__(view)
        self.scene: Scene | None = None
        self._origin: Origin | None = None
        self._surfaces: tuple[object, ClassSurfaces] | None = None
        self._sliders: list[Slider] = []
        self._showing = False
        self._plot = LivePlot("surface", on_click=self._click)
        self._cost, self._held, self._controls = html(styles={"min-height": "46px"}), html(), stack()
        self._reset = button("Back to the fit", lambda: view.param.update(trial=""), align="start")
        left = column(toggle(view.param.mode), self._plot.pane, basis=400, grow=3)
        self.layout.objects = [
            self._held,
            row(left, column(self._cost, self._controls, self._reset, basis=290, grow=2)),
        ]

    def prepare(self, found: Diagnostics, coarse: bool) -> Draw:
        if self._origin is None or self._origin.fit is not found.fit:
            self._origin = Origin.of(found.fit)
        origin, view = self._origin, self.view
        text = view.trial
        trial, count = origin.trial.read(text), origin.trial.distribution.classes
        first, second = min(view.first_class, count) - 1, min(view.second_class, count) - 1
        pair = first, second if second != first else (first + 1) % count
        if self._surfaces is None or self._surfaces[0] != (origin, pair):
            self._surfaces = (origin, pair), ClassSurfaces(found.fit.curves, origin.trial.distribution, pair)
        surface = self._surfaces[1].through(
            trial.distribution, trial.model, profile=view.mode == "profile", coarse=coarse
        )
        value = log_likelihood(found.fit.curves.at(model=trial.model), trial.distribution)
        return partial(
            self._draw, Scene(origin, pair, trial, value, surface, bool(text) and trial is origin.trial)
        )

    def _draw(self, scene: Scene) -> None:
        before, self.scene = self.scene, scene
        if before is None or (before.origin, before.pair) != (scene.origin, scene.pair):
            self._build_controls(scene)
        moved = scene.trial != scene.origin.trial
        marks = {_FIT: scene.origin.trial.distribution, _SLIDERS: scene.trial.distribution if moved else None}
        sketch = class_surface_sketch(scene.surface, scene.pair, marks, scene.log_likelihood, height=420)
        self._plot.show(sketch)
        self._cost.object = _cost(scene)
        self._held.object = caption(_held(scene.origin.fit, self.view.mode))
        self._reset.disabled = not moved
        self._show_values()

    def _build_controls(self, scene: Scene) -> None:
        fitted, curves, self._sliders = scene.origin.trial, scene.origin.fit.curves, []
        for j in scene.pair:
            rate = fitted.distribution.rates[j]
            self._add("rates", j, f"Rate γ{subscript(j + 1)}", _notches(rate, *rate_span(curves, rate)))
            self._add("weights", j, f"Weight f{subscript(j + 1)}")
        for j, name in enumerate(fitted.model.family.parameters):
            value = fitted.model.parameters[j]
            label = name.replace("kappa", "κ").replace("_", " ") if len(name) != 2 else "↔".join(name)
            high = max(_PARAMETER_REACH * value, 1.0)
            self._add(
                "parameters",
                j,
                f"Ratio {label}",
                _notches(value, max(value / _PARAMETER_REACH, high / 1e3), high),
            )
        for j, base in enumerate("" if fitted.model.family.equal_freqs else "ACGT"):
            self._add("freqs", j, f"π({base})")
        choices = [f"Class {j + 1}" for j in range(fitted.distribution.classes)]
        choosers = [
            Control("select", label=label, choices=choices, value=j, width=138, stylesheets=[_SHORT_LABEL])
            for label, j in zip(("Across", "Up"), scene.pair, strict=True)
        ]
        for chooser, name in zip(choosers, ("first_class", "second_class"), strict=True):
            chooser.param.watch(partial(self._choose, name), "value")
        self._controls.objects = [row(*choosers, gap=10), *(slider.control for slider in self._sliders)]

    def _choose(self, name: str, event: param.parameterized.Event) -> None:
        """Choosing the class that is on the other axis swaps the two."""
        assert self.scene is not None
        numbers = dict(zip(("first_class", "second_class"), (j + 1 for j in self.scene.pair), strict=True))
        swapped = {key: numbers[name] if value == event.new + 1 else value for key, value in numbers.items()}
        self.view.param.update(swapped | {name: event.new + 1})

    def _add(self, kind: str, index: int, label: str, notches: Floats | None = None) -> None:
        if notches is None:
            control = Control("slider", label=label, value=0.5, start=0.001, end=0.999, step=0.001, margin=0)
        else:
            control = Control("slider", label=label, value=0, choices=[f"{x:.3g}" for x in notches], margin=0)
        self._sliders.append(Slider(kind, index, control, notches))
        control.param.watch(partial(self._slide, self._sliders[-1]), "value")

    def _present(self) -> Trial:
        assert self.scene is not None
        return self.scene.origin.trial.read(self.view.trial)

    def _try(self, trial: Trial) -> None:
        """The sliders of one fit stay on the screen for a moment after another has arrived."""
        if self.scene and self.scene.origin.fit is self.view.fit:
            self.view.trial = str(trial)

    def _slide(self, slider: Slider, event: param.parameterized.Event) -> None:
        if not self._showing:
            value = event.new if slider.notches is None else slider.notches[event.new]
            self._try(self._present().moved(slider.kind, slider.index, value))

    def _click(self, across: float, up: float) -> None:
        assert self.scene is not None
        first, second = self.scene.pair
        self._try(self._present().moved("rates", first, across).moved("rates", second, up))

    def _show_values(self) -> None:
        """From the newest trial rather than the one drawn, so that a slider never jumps back in a drag."""
        trial, self._showing = self._present(), True
        for slider in self._sliders:
            value, notches = trial.values(slider.kind)[slider.index], slider.notches
            if notches is not None:
                slider.control.value = int(np.abs(notches - value).argmin())
            elif abs(slider.control.value - value) > 1e-9:
                slider.control.value = value
        self._showing = False

    def python(self, found: Diagnostics) -> str:
        if self.scene is None:
            return "plots.class_surface_plot(fit)"
        classes = tuple(j + 1 for j in self.scene.pair)
        plot = f"plots.class_surface_plot(tried, {classes}, profile={self.view.mode == 'profile'})"
        return (
            f"values = {str(self.scene.trial)!r}\n"
            'tried = ratescape.fit(fit.inputs.alignment, fit.fitted_tree, values, "fixed", '
            f"min_bases={found.fit.inputs.options.min_bases})\n"
            f"print(tried.log_likelihood - fit.log_likelihood)\n{plot}"
        )

    def shown(self, found: Diagnostics) -> dict[str, Any]:
        assert self.scene is not None
        return {"tried.log_likelihood": self.scene.log_likelihood}


_SHORT_LABEL = "label .caption { min-width: 0 !important; }"


def _notches(value: float, low: float, high: float) -> Floats:
    """Even in the logarithm, with one notch exactly on `value`."""
    notches = np.geomspace(low, high, 2 * _NOTCHES + 1)
    notches[np.abs(notches - value).argmin()] = value
    return notches


def _cost(scene: Scene) -> str:
    change = scene.log_likelihood - scene.origin.fit.log_likelihood
    if scene.unreadable:
        text = "The link’s slider values do not suit this fit, and were left out."
    elif scene.trial == scene.origin.trial:
        text = "Move a slider, or click the surface, to see what it costs."
        if abs(change) >= _LEAST_SHOWN:  # free classes stand in for a continuous gamma
            text = f"These classes {'gain' if change > 0 else 'cost'} {abs(change):,.2f} already. {text}"
    elif np.isinf(change):
        text = "These values make the data <b>impossible</b>."
    else:
        text = f"This {'gains' if change > 0 else 'costs'} <b>{abs(change):,.2f}</b> in log-likelihood."
    return f'<p class="lead" role="status">{text}</p>' + caption(
        f"Log-likelihood {scene.log_likelihood:,.3f}"
    )


def _held(fit: Fit, mode: str) -> str:
    if fit.spec.rates.is_continuous:
        start = (
            "A continuous distribution has no classes to move, so these are the best free ones on its tree. "
        )
    elif fit.distribution.distinct().classes == 1:
        start = "The fit has one rate, which is cut into two equal classes here. "
    elif not fit.n_free_classes:
        start = f"{fit.name} ties its classes together. Here they move freely, so a move can gain. "
    elif fit.distribution.distinct().classes < fit.distribution.classes:
        start = "Classes that coincide count as one here. "
    else:
        start = ""
    shared = "The two classes share their weight in the best way at each point. " * (mode == "profile")
    return (
        f"{start}{shared}Branch lengths stay as fitted, and all else as the sliders say. Since those are not "
        "refitted, the valley is narrower than the intervals. Axes and colours follow the surface’s peak."
    )
