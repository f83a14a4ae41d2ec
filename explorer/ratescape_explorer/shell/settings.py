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
from ratescape_explorer.shell.controls import Control, select, slider

Settings = TypeVar("Settings", bound=param.Parameterized)

NO_SCRIPT = "# There is no result to reproduce yet.\n"
_LEAST_FREQ = 0.01


def snapshot(view: Settings, kind: type[Settings]) -> Settings:
    """A copy of the settings that `view` inherits from `kind`, which no control can change.

    A result is computed from a snapshot and keeps it. Its headline, downloads and script then read the
    result alone, so they agree however the controls have moved since.
    """
    return kind(**{name: getattr(view, name) for name in kind.param if name != "name"})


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

    model = param.Selector(default="HKY", objects=list(DNA_MODELS), label="Substitution model")
    kappa = param.Number(default=5.0, bounds=(0.1, 20), step=0.1, label="Ratio κ")
    freqs: Any = Freqs(default=(0.4, 0.3, 0.2, 0.1))

    def substitution_model(self) -> SubstitutionModel:
        return SubstitutionModel.from_kappa(self.model, self.kappa, self.freqs)

    def model_python(self) -> str:
        """The expression for `substitution_model()`, for snippets."""
        return f"SubstitutionModel.from_kappa({self.model!r}, kappa={self.kappa!r}, freqs={self.freqs!r})"

    def model_controls(self) -> list[Any]:
        """The model, then κ and the four π, which show only for models that have them."""
        kappa = slider(self.param.kappa)
        bounds: dict[str, Any] = {
            "start": _LEAST_FREQ,
            "end": round(1 - 3 * _LEAST_FREQ, 2),
            "step": 0.01,
            "margin": 0,
        }
        freqs = [
            Control("slider", label=f"π({base})", value=freq, **bounds)
            for base, freq in zip("ACGT", self.freqs, strict=True)
        ]
        showing = False

        def move(index: int, event: param.parameterized.Event) -> None:
            if not showing:
                self.freqs = rebalanced(self.freqs, index, event.new)

        def show(*_events: object) -> None:
            nonlocal showing
            showing = True
            kappa.visible = bool(DNA_MODELS[self.model].parameters)
            for widget, freq in zip(freqs, self.freqs, strict=True):
                widget.param.update(value=freq, visible=not DNA_MODELS[self.model].equal_freqs)
            showing = False

        for index, widget in enumerate(freqs):
            widget.param.watch(partial(move, index), "value")
        self.param.watch(show, ["model", "freqs"])
        show()
        return [select(self.param.model), kappa, *freqs]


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

    def truth_controls(self) -> list[Any]:
        return [slider(self.param[name]) for name in self.TRUTH]


@dataclass(frozen=True)
class Experiment:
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
    """Pairs of sequences, sampled or infinite. A page gives `distance` and `sites` their ranges."""

    distance = param.Number()
    sites = param.Integer()
    data = param.Selector(objects={"Sampled": "sampled", "Infinite": "infinite"})
    seed = param.Integer(default=1, bounds=(0, 2**32), softbounds=(0, 100), label="Seed")

    def distances(self) -> tuple[float, ...]:
        return (self.distance,)

    def experiment(self) -> Experiment:
        seed = self.seed if self.data == "sampled" else None
        return Experiment(self.substitution_model(), self.distances(), self.truth(), self.sites, seed)

    def experiment_python(self) -> str:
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
