"""The identifiability page's settings."""

import param

from ratescape.models.rates import RateDistribution
from ratescape_explorer.shell.controls import Count
from ratescape_explorer.shell.settings import ModelSettings, PairSettings

TOP_RATE = 4
TREES = {
    "3 taxa, equal branches": (0.2,) * 3,
    "3 taxa": (0.1, 0.2, 0.35),
    "4 taxa, equal branches": (0.2,) * 5,
    "4 taxa": (0.11, 0.23, 0.37, 0.53, 0.17),
    "5 taxa": (0.113, 0.231, 0.379, 0.533, 0.291, 0.172, 0.067),
}


class IdentifiabilitySettings(PairSettings):
    KNOWLEDGE = ("pin_zero", "kappa_known", "distances_known")

    model = param.Selector(default="F81", objects=ModelSettings.param.model.objects)
    rate1 = param.Number(default=0.4, bounds=(0, TOP_RATE))
    rate2 = param.Number(default=1.6, bounds=(0, TOP_RATE))
    weight1 = param.Number(default=0.5, bounds=(0, 1))
    rival_rate = param.Number(default=0.1, bounds=(0, TOP_RATE), step=0.01, label="Rate γ₁*")
    rival_weight = param.Number(default=0.5, bounds=(0.01, 0.99), step=0.01, label="Weight f*")
    adjusts = param.Selector(objects={"Adjusts γ₂*": "rate", "Adjusts γ₂* and f*": "both"})
    distance = param.Number(default=0.5, label="Distance t")
    distance2 = param.Number(default=0.0, bounds=(0, 3), step=0.01, label="Second t")
    sites = Count(default=50_000, stops=[1000, 10_000, 50_000, 10**6, 10**7], label="Sites n")
    data = param.Selector(objects={"Infinite": "infinite", "Sampled": "sampled"})
    pin_zero = param.Boolean(default=False, label="γ₁ is pinned at 0")
    kappa_known = param.Boolean(default=True, label="κ is known")
    distances_known = param.Boolean(default=True, label="t is known")
    tree = param.Selector(default="4 taxa", objects=list(TREES), label="Tree")
    branch_lengths = param.Selector(
        objects={"Branch lengths known": "fixed", "Branch lengths unknown": "fit"}
    )

    def truth(self) -> RateDistribution:
        truth = super().truth()
        return RateDistribution((0, self.rate2), truth.weights) if self.pin_zero else truth

    def distances(self) -> tuple[float, ...]:
        return (self.distance, self.distance2) if self.distance2 else (self.distance,)

    def knowledge(self) -> dict[str, bool]:
        return {name: getattr(self, name) for name in self.KNOWLEDGE}
