"""Model strings, spelt as in IQ-TREE: `HKY{5}+F{0.4,0.3,0.2,0.1}+I+R3`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ratescape.models.spelling import Values, expect, read_part
from ratescape.models.substitution import SubstitutionModel
from ratescape.models.substitution_spec import FREQS_WORDS, SubstitutionSpec
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError
from ratescape.site_models import FAMILIES, OneRate, SiteModel

_ROLES = (
    dict.fromkeys(FREQS_WORDS, "freqs")
    | dict.fromkeys(("I", "IO", "IU"), "invariant")
    | dict.fromkeys(("ASC", "ASC_LEWIS"), "ascertainment")
)
# RAxML-NG writes G4m for the means of the slices, and G4a for their medians.
_RAXML_GAMMA = re.compile(r"G(\d+)([MA])")


@dataclass(frozen=True)
class ModelSpec:
    """What a model string asks for: which model, and which of its values are held fixed.

    `variable_only` is +ASC, the correction for data from which the constant columns were removed.
    """

    substitution: SubstitutionSpec
    rates: SiteModel
    variable_only: bool = False

    def __str__(self) -> str:
        return f"{self.substitution}{self.rates}{'+ASC' * self.variable_only}"

    def with_rates(self, rates: SiteModel) -> "ModelSpec":
        return replace(self, rates=rates)


def parse_model(text: str) -> ModelSpec:
    """Read a model string. Values in braces are held fixed, and `?` in their place leaves one free."""

    @contextmanager
    def reading(part: str) -> Iterator[tuple[str, Values]]:
        try:
            yield read_part(part)
        except InputError as error:
            raise InputError(f"Model {text[:200]!r}: cannot read {part[:80]!r}: {error}") from None

    # A plus inside braces belongs to an exponent.
    first, *others = re.split(r"\+(?![^{}]*\})", "".join(text.split()))
    with reading(first) as (word, values):
        substitution = SubstitutionSpec.parse(word, values)
    parts: dict[str, str] = {}
    invariant = {}
    for part in others:
        with reading(part) as (word, values):
            role = _ROLES.get(word, "rates")
            if role in parts:
                raise InputError("it repeats or contradicts an earlier part.")
            parts[role] = part
            if role == "freqs":
                substitution = substitution.with_freqs(word, values)
            elif role == "invariant":
                invariant = _invariant_part(values)
            elif role == "ascertainment":
                expect(values, 0, "no values")
            if {"invariant", "ascertainment"} <= parts.keys():
                raise InputError(
                    "variable sites alone say nothing of invariable ones, so +ASC cannot go with +I."
                )
    variable_only = "ascertainment" in parts
    if "rates" not in parts:
        return ModelSpec(substitution, OneRate.parse(None, **invariant), variable_only)
    with reading(parts["rates"]) as (word, values):
        family, classes = _family(word)
        limits.CLASSES.check(classes or len(values) // 2)
        return ModelSpec(substitution, family.parse(classes, values, **invariant), variable_only)


def substitution_model(model: "str | SubstitutionModel") -> SubstitutionModel:
    """The model that a string names when it gives every value, such as `HKY{5}+F{0.4,0.3,0.2,0.1}`."""
    if isinstance(model, SubstitutionModel):
        return model
    spec = parse_model(model)
    if spec.substitution.n_parameters or spec.rates != OneRate() or spec.variable_only:
        raise InputError(
            f"Model {model!r}: there are no data to estimate from here, so give every value and no rate "
            "part, as in HKY{5}+F{0.4,0.3,0.2,0.1}."
        )
    return spec.substitution.start(np.ones(4))


def _invariant_part(values: Values) -> dict[str, Any]:
    (weight,) = expect(values, 1, "one value, the share of invariable sites")
    if weight is not None and weight >= 1:
        raise InputError("the share of invariable sites must be below 1.")
    return {"invariant": True, "invariant_weight": weight}


def _family(word: str) -> tuple[type[SiteModel], int | None]:
    """The family that a word such as G4 names, and its number of classes if it has one."""
    if raxml := _RAXML_GAMMA.fullmatch(word):
        word = ("G" if raxml[2] == "M" else "GM") + raxml[1]
    for family in FAMILIES:
        if match := re.fullmatch(family.WORD + (r"(\d{0,6})" if family.FEWEST_CLASSES else "()"), word):
            if match[1] and int(match[1]) < (family.FEWEST_CLASSES or 1):
                raise InputError(f"the number of classes must be at least {family.FEWEST_CLASSES}.")
            return family, int(match[1]) if match[1] else None
    known = [f"+{family.WORD}{'4' if family.FEWEST_CLASSES else ''}" for family in FAMILIES if family.WORD]
    raise InputError(
        f"after the model come +F, +FO, +FQ, +I, +ASC, and one of {', '.join(known[:-1])} and {known[-1]}."
    )
