"""The substitution part of a model string: which Q is asked for, and which of its values are free."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ratescape.models.coordinates import Positives, Shares, differences, stencil
from ratescape.models.dna import DNA_MODELS, DnaModel
from ratescape.models.spelling import Values, braces, expect
from ratescape.models.substitution import (
    EQUAL_FREQS,
    MAX_PARAMETER,
    MIN_FREQ,
    SubstitutionModel,
    checked_freqs,
    rate_matrix,
)
from ratescape.runtime.arrays import Floats
from ratescape.runtime.errors import InputError

_MAX_FITTED_PARAMETER = 1e4
_NEAR_BOUNDS = 1e-4, _MAX_FITTED_PARAMETER / 10
# Typical of real DNA.
_FIRST_KAPPA = 3.0
# Below this an exchangeability is fitted on a plain scale, so that it can reach 0, and above on a log scale.
_KNEE = 0.05
# Values this far above the reference (GT under GTR) mean that it is the reference that is near 0.
_LOPSIDED, _OFF_BOUND = 100.0, 1e-3
_BY_WORD = {word.upper(): model for model in DNA_MODELS.values() for word in (model.name, *model.aliases)}
FREQS_WORDS = ("F", "FC", "FU", "FO", "FQ", "FE")


@dataclass(frozen=True)
class SubstitutionSpec:
    name: str
    parameters: Values
    freqs: tuple[float, ...] | Literal["counted", "estimated"]

    @classmethod
    def fixed_at(cls, model: SubstitutionModel) -> "SubstitutionSpec":
        return cls(model.name, model.parameters, model.freqs)

    @classmethod
    def parse(cls, word: str, values: Values = ()) -> "SubstitutionSpec":
        """From the first part of a model string."""
        if word not in _BY_WORD:
            raise InputError(f"the model must be one of {', '.join(DNA_MODELS)}.")
        family = _BY_WORD[word]
        names = family.parameters
        if len(names) == 5 and len(values) == 6:
            if not (last := values[-1]):
                raise InputError("a sixth value divides the other five, so it must be a positive number.")
            values = tuple(None if value is None else value / last for value in values[:-1])
        if any(value > MAX_PARAMETER for value in values if value):
            raise InputError(f"its values must be at most {MAX_PARAMETER:g}.")
        parameters = expect(values, len(names), f"the values {', '.join(names)}" if names else "no values")
        return cls(family.name, parameters, EQUAL_FREQS if family.equal_freqs else "counted")

    def with_freqs(self, word: str, values: Values) -> "SubstitutionSpec":
        """`word` is one of `FREQS_WORDS`, which are IQ-TREE's and RAxML-NG's."""
        if word in ("F", "FU") and (values or word == "FU"):
            if None in values:
                raise InputError("give all four frequencies, or write +FO to estimate them.")
            return replace(self, freqs=checked_freqs([value or 0.0 for value in values]))
        expect(values, 0, "no values")
        if word in ("FQ", "FE"):
            return replace(self, freqs=EQUAL_FREQS)
        return replace(self, freqs="estimated" if word == "FO" else "counted")

    def __str__(self) -> str:
        if isinstance(self.freqs, str):
            freqs = "+F" if self.freqs == "counted" else "+FO"
        elif self.freqs == EQUAL_FREQS:
            freqs = "" if self.family.equal_freqs else "+FQ"
        else:
            freqs = "+F" + braces(self.freqs)
        return f"{self.name}{braces(self.parameters)}{freqs}"

    @property
    def family(self) -> DnaModel:
        return DNA_MODELS[self.name]

    @property
    def is_fitted(self) -> bool:
        """Whether the optimiser moves Q."""
        return None in self.parameters or self.freqs == "estimated"

    @property
    def n_parameters(self) -> int:
        """Counted frequencies count, as in IQ-TREE."""
        return self.parameters.count(None) + 3 * isinstance(self.freqs, str)

    def start(self, base_counts: Floats) -> SubstitutionModel:
        freqs = self.freqs
        if isinstance(freqs, str):
            # An estimated frequency must not start at 0, where it would stay.
            counts = base_counts + (freqs == "estimated" or not base_counts.any())
            freqs = tuple((counts / counts.sum()).tolist())
        guesses = zip(self.family.parameters_for_kappa(_FIRST_KAPPA), self.parameters, strict=True)
        parameters = tuple(guess if given is None else given for guess, given in guesses)
        return SubstitutionModel(self.name, parameters, freqs)

    def flags(self, model: SubstitutionModel) -> list[str]:
        return [
            f"{name} is at or near a bound ({value:.3g}): some kind of change is never seen."
            for (name, value), given in zip(model.named_parameters.items(), self.parameters, strict=True)
            if given is None and not _NEAR_BOUNDS[0] < value < _NEAR_BOUNDS[1]
        ]

    def record(self, model: SubstitutionModel) -> dict[str, Any]:
        """The fitted values, for a saved file."""
        return {"parameters": model.named_parameters, "freqs": model.freqs}

    def restore(self, record: Mapping[str, Any]) -> SubstitutionModel:
        parameters = tuple(record["parameters"][name] for name in self.family.parameters)
        return SubstitutionModel(self.name, parameters, tuple(record["freqs"]))


class _Ratios:
    """Free values with their reference as one more, so that it can come near 0 and leave again."""

    def __init__(self, parameters: tuple[float, ...]) -> None:
        reference = max(1 - max(parameters) / _MAX_FITTED_PARAMETER, _OFF_BOUND)
        values = _LOPSIDED**0.5 * np.array([*parameters, reference]) / max(parameters)
        self._values = Positives(values.tolist(), [None] * len(values), _KNEE, np.inf)
        self.start = self._values.start

    def decode(self, x: Floats) -> Floats:
        values, reference = np.split(self._values.decode(x), [-1], axis=1)
        return values / (reference + values.max(axis=1, keepdims=True) / _MAX_FITTED_PARAMETER)


class QCoordinates:
    """The free values of Q, starting at `model`. `curvature` guesses the information in each coordinate."""

    def __init__(
        self, spec: SubstitutionSpec, model: SubstitutionModel, sites: float, changes: float
    ) -> None:
        self._model = model
        all_free = spec.parameters.count(None) == len(spec.parameters) > 1
        self._parameters = (
            _Ratios(model.parameters)
            if all_free and max(model.parameters) > _LOPSIDED
            else Positives(model.parameters, spec.parameters, _KNEE, _MAX_FITTED_PARAMETER)
        )
        self._freqs = Shares(model.freqs, [None] * 4 if spec.freqs == "estimated" else model.freqs, MIN_FREQ)
        self._split = len(self._parameters.start)
        self.start = np.concatenate([self._parameters.start, self._freqs.start])
        self.curvature = np.repeat(
            [changes / 3, 4 * (sites + changes)], [self._split, len(self._freqs.start)]
        )

    def at(self, x: Floats) -> tuple[SubstitutionModel, Callable[[Floats, Floats], Floats]]:
        """The model, and the chain rule from derivatives by Q and by root frequencies to those by `x`."""
        if not len(x):
            return self._model, lambda by_q, by_root_freqs: x
        near = stencil(x)
        parameters = self._parameters.decode(near[:, : self._split])
        freqs = self._freqs.decode(near[:, self._split :])

        def chain_rule(by_q: Floats, by_root_freqs: Floats) -> Floats:
            q = rate_matrix(self._model.family.exchangeabilities(parameters, freqs), freqs)
            return differences(q.reshape(len(q), -1) @ by_q.ravel() + freqs @ by_root_freqs)

        model = SubstitutionModel(self._model.name, tuple(parameters[0].tolist()), tuple(freqs[0].tolist()))
        return model, chain_rule
