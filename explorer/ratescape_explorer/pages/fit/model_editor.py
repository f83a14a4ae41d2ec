"""Menus that write the model string. The string is the setting: typing in it moves the menus."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import param

from ratescape.models.strings import ModelSpec, RateKind, RateSpec, parse_model
from ratescape.models.substitution import PARAMETER_NAMES
from ratescape.runtime.errors import InputError
from ratescape_explorer.shell.controls import field, select, slider

_SCAN = "scan"
_RATE_PARTS = {
    "Free classes (+R)": "R",
    "Compare all models": _SCAN,
    "Free and invariable (+I+R)": "I+R",
    "Gamma (+G)": "G",
    "Gamma, invariable (+I+G)": "I+G",
    "Gamma, medians (+GM)": "GM",
    "Continuous gamma (+GC)": "GC",
    "Invariable sites (+I)": "I+",
    "One rate": "",
}
_KINDS: dict[str, RateKind] = {"R": "R", "G": "G", "GM": "GM", "GC": "GC", "": ""}


class ModelEditor(param.Parameterized):
    """Edits `model` and `scan` of a view."""

    matrix = param.Selector(default="GTR", objects=list(PARAMETER_NAMES), label="Substitutions")
    rates = param.Selector(objects=_RATE_PARTS, label="Rates")
    classes = param.Integer(default=4, bounds=(1, None), softbounds=(1, 12), label="Classes k")

    def __init__(self, view: Any) -> None:
        super().__init__()
        self._view, self._reading = view, False
        self._spec: ModelSpec = parse_model(view.param.model.default)
        self._classes, self._most = slider(self.param.classes), slider(view.param.max_classes)
        narrow = {"stylesheets": ["label .caption { min-width: 0 !important; }"]}
        self.controls = [
            select(self.param.matrix),
            select(self.param.rates, **narrow),
            self._classes,
            self._most,
            field(view.param.model),
        ]
        self._read()
        view.param.watch(self._read, ["model", "scan"])
        self.param.watch(self._write, ["matrix", "rates", "classes"])

    def _read(self, *events: param.parameterized.Event) -> None:
        with suppress(InputError):  # Fit will say what is wrong with it
            self._spec = parse_model(self._view.model)
        rates = self._spec.rates
        if self._view.scan and rates != RateSpec() and [event.name for event in events] == ["model"]:
            self._view.scan = False
        part = _SCAN if self._view.scan else "I+" * rates.invariant + rates.kind
        counted = rates.kind in ("R", "G", "GM") and not self._view.scan
        self._reading = True
        self.param.update(
            matrix=self._spec.name,
            rates=part if part in _RATE_PARTS.values() else rates.kind,
            classes=rates.classes if counted else self.classes,
        )
        self._reading = False
        self._classes.visible, self._most.visible = counted, self._view.scan

    def _write(self, event: param.parameterized.Event, *_others: object) -> None:
        if self._reading:
            return
        if event.name == "matrix":
            spec = replace(parse_model(self.matrix), rates=self._spec.rates)
        else:
            spec = replace(self._spec, rates=self._rate_part())
        self._view.param.update(model=str(spec), scan=self.rates == _SCAN)

    def _rate_part(self) -> RateSpec:
        kind, invariant = _KINDS.get(self.rates.removeprefix("I+"), ""), self.rates.startswith("I+")
        if kind == "R":
            return RateSpec.free(self.classes, invariant=invariant)
        return RateSpec(kind, self.classes if kind else 1, invariant)
