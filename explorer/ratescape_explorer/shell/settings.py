"""Settings that several pages share, each with its controls. A view inherits the ones it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import param

from ratescape.likelihood.pairs import PairCurves
from ratescape.models.dna import DNA_MODELS
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.errors import InputError
from ratescape.simulation import simulate_pairs
from ratescape_explorer.shell.controls import Control, control, select

Settings = TypeVar("Settings", bound=param.Parameterized)

_LEAST_FREQ = 0.01
# Not every row of DNA_MODELS: the one slider for κ would silently turn a model such as K81 into K80.
_LESSON_MODELS = ("JC", "K80", "F81", "F84", "HKY", "TN93", "GTR")


def snapshot(live: param.Parameterized, kind: type[Settings], **changes: Any) -> Settings:
    """A copy of the settings that `live` inherits from `kind`, which no control can change."""
    return kind(**{name: getattr(live, name) for name in kind.param if name != "name"} | changes)


def keep_apart(view: param.Parameterized, selector: str, names: Sequence[str]) -> None:
    """Give each choice of `selector` its own values of `names`, so that none leaks into another.

    Call it before anything else watches `selector`. Values that are set along with the choice stand.
    """
    defaults = {name: type(view).param[name].default for name in names}
    kept: dict[object, dict[str, object]] = {}

    def switch(*events: param.parameterized.Event) -> None:
        before, chosen = {event.name: event.old for event in events}, getattr(view, selector)
        if (left := before.get(selector, chosen)) != chosen:
            kept[left] = {name: before.get(name, getattr(view, name)) for name in names}
            own = kept.get(chosen, defaults)
            view.param.update({name: own[name] for name in names if name not in before})

    view.param.watch(switch, [selector, *names], onlychanged=False)


class Freqs(param.NumericTuple):
    """Four base frequencies, none vanishing, that sum to 1."""

    def _validate(self, value: tuple[float, ...]) -> None:
        super()._validate(value)
        if min(value) < _LEAST_FREQ - 1e-9 or abs(sum(value) - 1) > 1e-3:
            raise InputError(f"Base frequencies must each be at least {_LEAST_FREQ} and sum to 1.")


def rebalanced(freqs: tuple[float, ...], index: int, value: float) -> tuple[float, ...]:
    """Set one frequency, and let the others share what is left in their present proportions."""
    spare = [0.0 if place == index else freq - _LEAST_FREQ + 1e-9 for place, freq in enumerate(freqs)]
    left = max(1 - value - 3 * _LEAST_FREQ, 0.0)
    moved = [round(_LEAST_FREQ + left * share / sum(spare), 6) for share in spare]
    moved[index] = value
    return tuple(moved)


class ModelSettings(param.Parameterized):
    """A substitution model. The defaults are the thesis's."""

    MODEL = ("model", "kappa", "freqs")

    model = param.Selector(default="HKY", objects=list(_LESSON_MODELS), label="Substitution model")
    kappa = param.Number(default=5.0, bounds=(0.1, 20), step=0.1, label="Ratio κ")
    freqs: Any = Freqs(default=(0.4, 0.3, 0.2, 0.1))

    def substitution_model(self) -> SubstitutionModel:
        return SubstitutionModel.from_kappa(self.model, self.kappa, self.freqs)

    def model_python(self) -> str:
        """The expression for `substitution_model()`, for snippets."""
        return f"SubstitutionModel.from_kappa({self.model!r}, kappa={self.kappa!r}, freqs={self.freqs!r})"

    def model_controls(self) -> list[Any]:
        """The model, then κ and the four π, which show only for models that have them."""
        kappa = control(self.param.kappa)
        span = {"start": _LEAST_FREQ, "end": round(1 - 3 * _LEAST_FREQ, 2), "step": 0.01}
        freqs = [
            Control("slider", partial(self._move_freq, index), label=f"π({base})", **span)
            for index, base in enumerate("ACGT")
        ]

        def show(*_events: object) -> None:
            kappa.visible = bool(DNA_MODELS[self.model].parameters)
            for widget, freq in zip(freqs, self.freqs, strict=True):
                widget.param.update(value=freq, visible=not DNA_MODELS[self.model].equal_freqs)

        self.param.watch(show, ["model", "freqs"])
        show()
        return [select(self.param.model), kappa, *freqs]

    def _move_freq(self, index: int, value: float) -> None:
        self.freqs = rebalanced(self.freqs, index, value)


class TruthSettings(param.Parameterized):
    """A true distribution with two classes. The defaults are those of the thesis's Figure 5.2."""

    TRUTH = ("rate1", "rate2", "weight1")

    rate1 = param.Number(default=0.6, bounds=(0, 5), step=0.01, label="Rate γ₁")
    rate2 = param.Number(default=1.0, bounds=(0, 5), step=0.01, label="Rate γ₂")
    weight1 = param.Number(default=0.2, bounds=(0.01, 0.99), step=0.01, label="Weight f")

    def truth(self) -> RateDistribution:
        return RateDistribution((self.rate1, self.rate2), (self.weight1, 1 - self.weight1))

    def truth_python(self) -> str:
        """The expression for `truth()`, for snippets."""
        return f"RateDistribution({list(self.truth().rates)}, [{self.weight1!r}, 1 - {self.weight1!r}])"

    def truth_controls(self) -> list[Control]:
        return [control(self.param[name]) for name in self.TRUTH]


@dataclass(frozen=True)
class Pairs:
    """Pairs from a known truth. `seed` is None for infinite data."""

    model: SubstitutionModel
    distances: tuple[float, ...]
    truth: RateDistribution
    sites: int
    seed: int | None

    def curves(self) -> PairCurves:
        design = self.model, self.distances, self.truth, self.sites
        return PairCurves.expected(*design) if self.seed is None else simulate_pairs(*design, seed=self.seed)


class PairSettings(ModelSettings, TruthSettings):
    """Pairs of sequences, sampled or infinite. A page gives `sites` its range."""

    distance = param.Number(default=0.2, bounds=(0.01, 3), step=0.01, label="Branch t")
    sites = param.Integer()
    data = param.Selector(objects={"Sampled": "sampled", "Infinite": "infinite"})
    seed = param.Integer(default=1, bounds=(0, 2**32), softbounds=(0, 100), label="Seed")

    def distances(self) -> tuple[float, ...]:
        return (self.distance,)

    def data_controls(self) -> list[Any]:
        """The number of sites, and whether they are sampled, and if so the seed."""
        seed = control(self.param.seed, visible=self.param.data.rx() == "sampled")
        return [self.param.sites, self.param.data, seed]

    def pairs(self) -> Pairs:
        seed = self.seed if self.data == "sampled" else None
        return Pairs(self.substitution_model(), self.distances(), self.truth(), self.sites, seed)

    def pairs_python(self) -> str:
        """Lines for snippets, which import what they need and set `model`, `distances`, `truth`, `curves`."""
        design = f"model, distances, truth, {self.sites}"
        source, curves = "likelihood.pairs import PairCurves", f"PairCurves.expected({design})"
        if self.data == "sampled":
            source, curves = "simulation import simulate_pairs", f"simulate_pairs({design}, seed={self.seed})"
        return f"""\
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.{source}

model = {self.model_python()}
distances = {list(self.distances())}
truth = {self.truth_python()}
curves = {curves}"""
