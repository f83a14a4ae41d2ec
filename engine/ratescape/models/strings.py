"""Model strings, spelt as in IQ-TREE: `HKY{5}+F{0.4,0.3,0.2,0.1}+I+R3`."""

import math
import re
from dataclasses import dataclass, replace
from typing import Literal

from ratescape.models.substitution import (
    EQUAL_FREQS,
    HAS_EQUAL_FREQS,
    MAX_PARAMETER,
    PARAMETER_NAMES,
    SubstitutionModel,
    checked_freqs,
)
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError

Given = float | None
"""A value that is held fixed, or None for one to estimate."""
RateKind = Literal["", "R", "G", "GM", "GC"]

_ALIASES = {"JC69": "JC", "K2P": "K80", "HKY85": "HKY", "TN": "TN93", "TRN": "TN93", "REV": "GTR"}
_PART = re.compile(r"([A-Z][A-Z0-9]*)(?:\{([^{}]*)\})?")
_RATE_PART = re.compile(r"(R|GM|GC|G)([0-9]{0,6})([MA]?)")


@dataclass(frozen=True)
class RateSpec:
    """The rate part. `kind` is "" (one rate), R (free), G or GM (gamma means or medians) or GC (continuous).

    `classes` does not count the class at rate 0 that `invariant` adds. `rates` and `weights` belong to R.
    """

    kind: RateKind = ""
    classes: int = 1
    invariant: bool = False
    invariant_weight: Given = None
    alpha: Given = None
    rates: tuple[Given, ...] = ()
    weights: tuple[Given, ...] = ()

    @classmethod
    def free(cls, classes: int, *, invariant: bool = False) -> "RateSpec":
        return cls("R", classes, invariant, rates=(None,) * classes, weights=(None,) * classes)

    @property
    def is_all_free(self) -> bool:
        """Whether this is +R or +I+R with no value given."""
        return self == RateSpec.free(self.classes, invariant=self.invariant)

    @property
    def name(self) -> str:
        """As in a table of models: `R4`, `I+G4`, `one rate`."""
        main = self.kind if self.kind in ("", "GC") else f"{self.kind}{self.classes}"
        return "+".join(filter(None, ["I" * self.invariant, main])) or "one rate"

    def __str__(self) -> str:
        text = "+I" + _braces((self.invariant_weight,)) if self.invariant else ""
        if self.kind == "R":
            pairs = zip(self.weights, self.rates, strict=True)
            return f"{text}+R{self.classes}{_braces(tuple(value for pair in pairs for value in pair))}"
        if self.kind:
            return f"{text}+{self.kind}{'' if self.kind == 'GC' else self.classes}{_braces((self.alpha,))}"
        return text


@dataclass(frozen=True)
class ModelSpec:
    """What a model string asks for: which model, and which of its values are held fixed."""

    name: str
    parameters: tuple[Given, ...]
    freqs: tuple[float, ...] | Literal["counted", "estimated"]
    rates: RateSpec = RateSpec()

    def __str__(self) -> str:
        if isinstance(self.freqs, str):
            freqs = "+F" if self.freqs == "counted" else "+FO"
        elif self.freqs == EQUAL_FREQS:
            freqs = "" if self.name in HAS_EQUAL_FREQS else "+FQ"
        else:
            freqs = "+F" + _braces(self.freqs)
        return f"{self.name}{_braces(self.parameters)}{freqs}{self.rates}"


def parse_model(text: str) -> ModelSpec:
    """Read a model string. Values in braces are held fixed, and `?` in their place leaves one free."""
    # A plus inside braces belongs to an exponent.
    first, *others = re.split(r"\+(?![^{}]*\})", "".join(text.split()))
    spec = ModelSpec("JC", (), EQUAL_FREQS)
    seen: set[str] = set()
    for index, part in enumerate([first, *others]):
        try:
            word, values = _split_part(part)
            slot = "F" if word[0] == "F" else "I" if word[0] == "I" else "rates"
            if index and slot in seen:
                raise InputError("it repeats or contradicts an earlier part.")
            spec = _with_part(spec, word, values) if index else _substitution_part(word, values)
            seen.add(slot if index else "")
        except InputError as error:
            raise InputError(f"Model {text[:200]!r}: cannot read {part[:80]!r}: {error}") from None
    _check_weights(spec.rates, text)
    return spec


def substitution_model(model: "str | SubstitutionModel") -> SubstitutionModel:
    """The model that a string names when it gives every value, such as `HKY{5}+F{0.4,0.3,0.2,0.1}`."""
    if isinstance(model, SubstitutionModel):
        return model
    spec = parse_model(model)
    given = tuple(value for value in spec.parameters if value is not None)
    if len(given) < len(spec.parameters) or isinstance(spec.freqs, str) or spec.rates != RateSpec():
        raise InputError(
            f"Model {model!r}: there are no data to estimate from here, so give every value and no rate "
            "part, as in HKY{5}+F{0.4,0.3,0.2,0.1}."
        )
    return SubstitutionModel(spec.name, given, spec.freqs)


def model_string(model: SubstitutionModel) -> str:
    """The inverse of `substitution_model`."""
    return str(ModelSpec(model.name, model.parameters, model.freqs))


def _braces(values: tuple[Given, ...]) -> str:
    if all(value is None for value in values):
        return ""
    shown = ("?" if value is None else repr(float(value)).removesuffix(".0") for value in values)
    return "{" + ",".join(shown).replace("e+", "e") + "}"


def _split_part(part: str) -> tuple[str, tuple[Given, ...]]:
    match = _PART.fullmatch(part.upper())
    if not match:
        raise InputError("expected a name, then perhaps values in braces, as in HKY{5}+F+R4.")
    return match[1], tuple(map(_number, re.split("[,/]", match[2]))) if match[2] else ()


def _number(text: str) -> Given:
    if text == "?":
        return None
    try:
        value = float(text)
    except ValueError:
        raise InputError(f"{text.lower()[:40]!r} is not a number.") from None
    if not 0 <= value < math.inf:
        raise InputError(f"values must be finite and 0 or more, not {text.lower()[:40]}.")
    return value


def _expect(values: tuple[Given, ...], count: int, what: str) -> tuple[Given, ...]:
    if values and len(values) != count:
        raise InputError(f"it takes {what}, but has {len(values)}.")
    return values or (None,) * count


def _substitution_part(word: str, values: tuple[Given, ...]) -> ModelSpec:
    name = _ALIASES.get(word, word)
    if name not in PARAMETER_NAMES:
        raise InputError(f"the model must be one of {', '.join(PARAMETER_NAMES)}.")
    if name == "GTR" and len(values) == 6:
        if not (last := values[-1]):
            raise InputError("a sixth value divides the other five, so it must be a positive number.")
        values = tuple(None if value is None else value / last for value in values[:-1])
    if any(value > MAX_PARAMETER for value in values if value):
        raise InputError(f"its values must be at most {MAX_PARAMETER:g}.")
    names = PARAMETER_NAMES[name]
    parameters = _expect(values, len(names), f"the values {', '.join(names)}" if names else "no values")
    return ModelSpec(name, parameters, EQUAL_FREQS if name in HAS_EQUAL_FREQS else "counted")


def _with_part(spec: ModelSpec, word: str, values: tuple[Given, ...]) -> ModelSpec:
    if word in ("F", "FU") and values:
        if None in values:
            raise InputError("give all four frequencies, or write +FO to estimate them.")
        return replace(spec, freqs=checked_freqs([value or 0.0 for value in values]))
    if word in ("F", "FC", "FO", "FQ", "FE"):
        _expect(values, 0, "no values")
        if word in ("FQ", "FE"):
            return replace(spec, freqs=EQUAL_FREQS)
        return replace(spec, freqs="estimated" if word == "FO" else "counted")
    if word in ("I", "IO", "IU"):
        (weight,) = _expect(values, 1, "one value, the share of invariable sites")
        if weight is not None and weight >= 1:
            raise InputError("the share of invariable sites must be below 1.")
        return replace(spec, rates=replace(spec.rates, invariant=True, invariant_weight=weight))
    return replace(spec, rates=_with_rate_part(spec.rates, word, values))


def _with_rate_part(rates: RateSpec, word: str, values: tuple[Given, ...]) -> RateSpec:
    match = _RATE_PART.fullmatch(word)
    if not match or (match[1] == "GC" and match[2]) or (match[3] and match[1] != "G"):
        raise InputError("after the model come +F, +FO, +FQ, +I, and one of +R4, +G4, +GM4 and +GC.")
    classes = int(match[2]) if match[2] else len(values) // 2 if match[1] == "R" and values else 4
    if classes < (least := 1 if match[1] == "R" else 2):
        raise InputError(f"the number of classes must be at least {least}.")
    limits.CLASSES.check(classes)
    if match[1] == "R":
        values = _expect(values, 2 * classes, f"{2 * classes} values, a weight and a rate for each class")
        return replace(rates, kind="R", classes=classes, weights=values[::2], rates=values[1::2])
    (alpha,) = _expect(values, 1, "one value, the shape alpha")
    if alpha is not None and not 1e-3 <= alpha <= 1e6:
        raise InputError("the shape alpha must be between 0.001 and 1e6.")
    # RAxML-NG writes G4m for the means of the slices, and G4a for their medians.
    kind: RateKind = "GC" if match[1] == "GC" else "GM" if match[1] == "GM" or match[3] == "A" else "G"
    return replace(rates, kind=kind, classes=classes, alpha=alpha)


def _check_weights(rates: RateSpec, text: str) -> None:
    """Beside +I, a full set of weights may sum to 1 (shares of the variable sites) or to 1 - I."""
    if rates.kind != "R":
        return
    total = sum(weight or 0.0 for weight in rates.weights)
    invariant = rates.invariant_weight or 0.0
    if None in rates.weights:
        valid = total + invariant < 1
    elif rates.invariant and rates.invariant_weight is None:
        valid = 0 < total <= 1.021
    else:
        valid = total > 0 and min(abs(total - 1), abs(total + invariant - 1)) <= 0.021
    if not valid:
        raise InputError(
            f"Model {text[:200]!r}: the weights must sum to 1, but those given sum to {total + invariant:g}. "
            "Each class is a weight and then a rate: +R2{w1,r1,w2,r2}."
        )
