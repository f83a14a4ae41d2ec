"""Sliders that start at the fit, what moving them costs, and the surface over the rates of two classes."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import panel as pn
import param

from ratescape.analysis.class_surfaces import ClassSurfaces, movable_classes, rate_span
from ratescape.analysis.result import Fit
from ratescape.likelihood.curves import log_likelihood
from ratescape.likelihood.surfaces import Surface
from ratescape_explorer.pages.fit.settings import FitSettings
from ratescape_explorer.pages.fit.tabs import Tab
from ratescape_explorer.pages.fit.trial import Trial
from ratescape_explorer.plots.fit.surface import class_surface_sketch, subscript
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.plots.style import ESTIMATE, START
from ratescape_explorer.shell.controls import SHORT_LABEL, Control, button
from ratescape_explorer.shell.layout import column, row, stack
from ratescape_explorer.shell.text import html
from ratescape_explorer.words.markup import caption

_NOTCHES = 100  # on each side of the fitted value
_PARAMETER_REACH = 8
_FEWEST_CHANGES = 1e-6  # on the tree: among variable sites, any slower class has the same curves
_LEAST_SHOWN = 0.005  # in log-likelihood
_FIT, _SLIDERS = replace(ESTIMATE, label="Fit"), replace(START, label="Sliders")


@dataclass(frozen=True)
class TrialSurface:
    """The surface over a `pair` of classes, through the `trial`. `fitted` is where the sliders start."""

    fitted: Trial
    pair: tuple[int, int]
    trial: Trial
    log_likelihood: float
    surface: Surface


class SurfaceTab(Tab[TrialSurface]):
    key, title = "surface", "Surface and sliders"

    def build(self) -> pn.Column:
        view = self.view
        self._fitted = lru_cache(maxsize=1)(lambda fit: Trial(fit.substitution_model, movable_classes(fit)))
        self._surfaces = lru_cache(maxsize=1)(
            lambda fit, pair: ClassSurfaces(fit.curves, self._fitted(fit).distribution, pair)
        )
        self._sliders: dict[tuple[str, int], Control] = {}
        self._sliders_for: object = None
        self._plot = LivePlot("surface", on_click=self._click)
        self._cost, self._held, self._controls = html(styles={"min-height": "46px"}), html(), stack()
        self._reset = button("Back to the fit", lambda: view.param.update(trial=""), align="start")
        left = column(view.param.mode, self._plot, basis=400, grow=3)
        right = column(self._cost, self._controls, self._reset, basis=290, grow=2)
        return stack(self._held, row(left, right), margin=(6, 0))

    def compute(self, settings: FitSettings, coarse: bool) -> TrialSurface:
        fit, fitted = settings.fit, self._fitted(settings.fit)
        trial, count = fitted.read(settings.trial), fitted.distribution.classes
        first, second = min(settings.first_class, count) - 1, min(settings.second_class, count) - 1
        pair = first, second if second != first else (first + 1) % count
        surface = self._surfaces(fit, pair).through(
            trial.distribution, trial.model, profile=settings.mode == "profile", coarse=coarse
        )
        value = log_likelihood(fit.curves.at(model=trial.model), trial.distribution)
        return TrialSurface(fitted, pair, trial, value, surface)

    def draw(self, settings: FitSettings, tried: TrialSurface) -> None:
        if self._sliders_for != (settings.fit, tried.pair):
            self._sliders_for = settings.fit, tried.pair
            self._build_controls(settings.fit, tried.fitted, tried.pair)
        moved = tried.trial != tried.fitted
        marks = {_FIT: tried.fitted.distribution, _SLIDERS: tried.trial.distribution if moved else None}
        self._plot.show(
            class_surface_sketch(tried.surface, tried.pair, marks, tried.log_likelihood, height=420)
        )
        self._cost.object = _cost(settings, tried)
        self._held.object = caption(_held(settings.fit, settings.mode))
        self._reset.disabled = not moved
        # From the newest trial rather than the one drawn, so that a slider never jumps back in a drag.
        newest = tried.fitted.read(self.view.trial)
        for (kind, index), slider in self._sliders.items():
            if not math.isclose(slider.value, value := newest.values(kind)[index], rel_tol=1e-9):
                slider.value = value

    def _build_controls(self, fit: Fit, fitted: Trial, pair: tuple[int, int]) -> None:
        self._sliders = {}

        def add(kind: str, index: int, label: str, ends: tuple[float, float] | None = None) -> None:
            """A slider with `ends` is logarithmic. The others are for shares of 1."""
            value = fitted.values(kind)[index]
            span = _notches(value, *ends) if ends else {"start": 0.001, "end": 0.999, "step": 0.001}
            move = partial(self._move, kind, index)
            self._sliders[kind, index] = Control("slider", move, label=label, value=value, **span)

        for j in pair:
            add("rates", j, f"Rate γ{subscript(j + 1)}", rate_span(fit.curves, fitted.distribution.rates[j]))
            add("weights", j, f"Weight f{subscript(j + 1)}")
        for j, name in enumerate(fitted.model.family.parameters):
            value = fitted.model.parameters[j]
            label = name.replace("kappa", "κ").replace("_", " ") if len(name) != 2 else "↔".join(name)
            high = max(_PARAMETER_REACH * value, 1.0)
            add("parameters", j, f"Ratio {label}", (max(value / _PARAMETER_REACH, high / 1e3), high))
        for j, base in enumerate("" if fitted.model.family.equal_freqs else "ACGT"):
            add("freqs", j, f"π({base})")
        choices = [f"Class {j + 1}" for j in range(fitted.distribution.classes)]
        look = {"choices": choices, "width": 138, "stylesheets": [SHORT_LABEL]}
        choosers = [
            Control("select", partial(self._choose, pair, axis), label=label, value=pair[axis], **look)
            for axis, label in enumerate(("Across", "Up"))
        ]
        self._controls.objects = [row(*choosers, gap=10), *self._sliders.values()]

    def _choose(self, pair: tuple[int, int], axis: int, chosen: int) -> None:
        """Choosing the class that is on the other axis swaps the two."""
        classes = [pair[axis] if j == chosen else j for j in pair]
        classes[axis] = chosen
        self.view.param.update(first_class=classes[0] + 1, second_class=classes[1] + 1)

    def _move(self, kind: str, index: int, value: float) -> None:
        """The sliders of one fit stay on the screen for a moment after another has arrived."""
        if self.outcome and self.outcome.settings.fit is self.view.fit:
            self.view.trial = str(self.outcome.result.fitted.read(self.view.trial).moved(kind, index, value))

    def _click(self, across: float, up: float) -> None:
        assert self.result
        with param.parameterized.batch_call_watchers(self.view):
            for index, rate in zip(self.result.pair, (across, up), strict=True):
                self._move("rates", index, rate)

    def python(self, settings: FitSettings, tried: TrialSurface) -> str:
        classes = tuple(j + 1 for j in tried.pair)
        plot = f"plots.class_surface_plot(tried, {classes}, profile={settings.mode == 'profile'})"
        fit, trial, options = settings.fit, tried.trial, settings.fit.inputs.options
        # A model string gives weights among all sites, and under +ASC the sliders among the variable ones.
        weighted = fit.curves.at(model=trial.model).among_all_sites(
            trial.distribution, fewest_changes=_FEWEST_CHANGES
        )
        values = str(replace(trial, distribution=weighted)) + "+ASC" * fit.spec.variable_only
        same_sites = f"min_bases={options.min_bases}, " + (
            f"constant_sites={options.constant_sites}" if options.constant_sites else 'ascertainment="none"'
        )
        return (
            f"values = {values!r}\n"
            f'tried = ratescape.fit(fit.inputs.alignment, fit.fitted_tree, values, "fixed", {same_sites})\n'
            f"print(tried.log_likelihood - fit.log_likelihood)\n{plot}"
        )

    def shown(self, settings: FitSettings, tried: TrialSurface) -> dict[str, Any]:
        return {"tried.log_likelihood": tried.log_likelihood}


def _notches(value: float, low: float, high: float) -> dict[str, Any]:
    """Even in the logarithm, with one notch exactly on `value`."""
    notches = np.geomspace(low, high, 2 * _NOTCHES + 1)
    notches[np.abs(notches - value).argmin()] = value
    return {"stops": notches.tolist(), "start": notches.min(), "end": notches.max(), "step": 0}


def _cost(settings: FitSettings, tried: TrialSurface) -> str:
    change = tried.log_likelihood - settings.fit.log_likelihood
    if settings.trial and tried.trial is tried.fitted:
        text = "The link’s slider values do not suit this fit, and were left out."
    elif tried.trial == tried.fitted:
        text = "Move a slider, or click the surface, to see what it costs."
        if abs(change) >= _LEAST_SHOWN:  # free classes stand in for a continuous gamma
            text = f"These classes {'gain' if change > 0 else 'cost'} {abs(change):,.2f} already. {text}"
    elif np.isinf(change):
        text = "These values make the data <b>impossible</b>."
    else:
        text = f"This {'gains' if change > 0 else 'costs'} <b>{abs(change):,.2f}</b> in log-likelihood."
    return f'<p class="lead" role="status">{text}</p>' + caption(
        f"Log-likelihood {tried.log_likelihood:,.3f}"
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
    start += "A saturated class starts at one of the many rates that fit. " * bool(fit.saturated_share)
    start += "Weights here are shares of the variable sites. " * fit.spec.variable_only
    shared = "The two classes share their weight in the best way at each point. " * (mode == "profile")
    return (
        f"{start}{shared}Branch lengths stay as fitted, and all else as the sliders say. Since those are not "
        "refitted, the valley is narrower than the intervals. Axes and colours follow the surface’s peak."
    )
