"""Menus that write the model string. The string is the setting: typing in it moves the menus."""

from contextlib import suppress
from dataclasses import replace

import param

from ratescape.fitting.model_strings import ModelSpec, parse_model
from ratescape.models.dna import DNA_MODELS
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError
from ratescape.site_models import FAMILIES, OneRate
from ratescape_explorer.shell.controls import SHORT_LABEL, control, select
from ratescape_explorer.shell.view import View

_SCAN = "scan"
_FAMILY_OF = {family.WORD: family for family in FAMILIES}
_RATE_PARTS = {
    f"{family.TITLE} (+{word})" if word else family.TITLE: word for word, family in _FAMILY_OF.items()
}


class ModelEditor(param.Parameterized):
    """Edits `model` and `scan` of a view."""

    matrix = param.Selector(default="GTR", objects=list(DNA_MODELS), label="Substitutions")
    rates = param.Selector(objects={"Compare all models": _SCAN, **_RATE_PARTS}, label="Rates")
    classes = param.Integer(
        default=4, bounds=(1, limits.CLASSES.value), softbounds=(1, 12), label="Classes k"
    )
    invariant = param.Boolean(label="Invariable sites too (+I)")

    def __init__(self, view: View) -> None:
        super().__init__()
        self._view, self._reading = view, False
        self._spec: ModelSpec = parse_model(view.param.model.default)
        self._classes, self._most = control(self.param.classes), control(view.param.max_classes)
        self._invariant = control(self.param.invariant)
        menus = select(self.param.matrix), select(self.param.rates, stylesheets=[SHORT_LABEL])
        self.controls = [*menus, self._classes, self._most, self._invariant, view.param.model]
        self._read()
        view.param.watch(self._read, ["model", "scan"])
        self.param.watch(self._write, ["matrix", "rates", "classes", "invariant"])

    def _read(self, *events: param.parameterized.Event) -> None:
        with suppress(InputError):  # Fit will say what is wrong with it
            self._spec = parse_model(self._view.model)
        rates = self._spec.rates
        if self._view.scan and rates != OneRate() and [event.name for event in events] == ["model"]:
            self._view.scan = False
        scan = self._view.scan
        counted = bool(rates.FEWEST_CLASSES) and not scan
        self._reading = True
        self.param.update(
            matrix=self._spec.substitution.name,
            rates=_SCAN if scan else rates.WORD,
            classes=rates.classes if counted else self.classes,
            invariant=rates.invariant,
        )
        self._reading = False
        self._classes.visible, self._most.visible = counted, scan
        self._invariant.visible = not (scan or self._spec.variable_only)

    def _write(self, event: param.parameterized.Event, *_others: object) -> None:
        if self._reading:
            return
        if event.name == "matrix":
            spec = replace(self._spec, substitution=parse_model(self.matrix).substitution)
        elif self.rates == _SCAN:
            spec = self._spec.with_rates(OneRate())
        else:
            family = _FAMILY_OF[self.rates]
            classes = family.FEWEST_CLASSES and max(self.classes, family.FEWEST_CLASSES)
            invariant = self.invariant and not self._spec.variable_only
            spec = self._spec.with_rates(family.parse(classes, invariant=invariant))
        if self.rates == _SCAN and spec.substitution.freqs == "counted":  # as a scan does by default
            spec = replace(spec, substitution=replace(spec.substitution, freqs="estimated"))
        self._view.param.update(model=str(spec), scan=self.rates == _SCAN)
