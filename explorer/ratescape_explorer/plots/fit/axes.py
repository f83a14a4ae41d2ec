"""Axes and framing that the pictures of a fit share."""

import math
from dataclasses import dataclass
from typing import Any

import holoviews as hv
import numpy as np
from numpy.typing import ArrayLike

from ratescape.runtime.arrays import Floats
from ratescape_explorer.plots.style import LEGEND_ABOVE, frame

RATE = hv.Dimension("rate", label="Rate γ")
_MOST_DECADES = 7
_FEWEST_TICKS = 3


@dataclass(frozen=True)
class RateAxis:
    """A logarithmic axis from `low` to `high`.

    With `zero`, rate 0 has a place of its own to the left, and with `infinite`, infinity one to the right.
    """

    low: float
    high: float
    zero: bool
    infinite: bool = False

    @classmethod
    def around(cls, rates: ArrayLike, *, margin: float = 2.5) -> "RateAxis":
        rates = np.asarray(rates, dtype=float)
        positive = rates[(rates > 0) & np.isfinite(rates)]
        least, most = (positive.min(), positive.max()) if len(positive) else (1.0, 1.0)
        low = max(least, most / 10**_MOST_DECADES) / margin
        return cls(float(low), float(most * margin), bool((rates == 0).any()), bool(np.isinf(rates).any()))

    @property
    def origin(self) -> float:
        """Where rate 0 is drawn."""
        return self.low * (self.low / self.high) ** 0.11 if self.zero else self.low

    @property
    def infinity(self) -> float:
        """Where an infinite rate is drawn."""
        return self.high * (self.high / self.low) ** 0.11 if self.infinite else self.high

    @property
    def limits(self) -> tuple[float, float]:
        left, right = self.origin, self.infinity
        return left * (left / self.low) ** 0.4, right * (right / self.high) ** 0.4

    def place(self, rates: ArrayLike) -> Floats:
        """Rates beyond the axis sit at its ends."""
        rates = np.asarray(rates, dtype=float)
        inside = np.clip(rates, self.low, self.high)
        return np.select([rates == 0, rates == np.inf], [self.origin, self.infinity], inside)

    def ticks(self) -> list[tuple[float, str]]:
        first, last = math.floor(math.log10(self.low)), math.ceil(math.log10(self.high))
        decades = math.log10(self.high / self.low)
        digits = (1, 2, 5) if decades < 2 else (1, 3) if decades < 3.5 else (1,)
        powers = range(first, last + 1, 1 + (decades > 7))
        rates = [float(f"{digit}e{power}") for power in powers for digit in digits]
        if decades < 1:  # too few of those would fall on the axis
            widest = (self.high - self.low) / _FEWEST_TICKS
            step = 10.0 ** math.floor(math.log10(widest))
            step *= 5 if 5 * step <= widest else 2 if 2 * step <= widest else 1
            rates = (step * np.arange(self.low // step, self.high // step + 1)).tolist()
        ticks = [(rate, f"{rate:g}") for rate in rates if self.low <= rate <= self.high]
        left = [(self.origin, "0"), (math.sqrt(self.origin * self.low), "//")] * self.zero
        right = [(math.sqrt(self.high * self.infinity), "//"), (self.infinity, "∞")] * self.infinite
        return left + ticks + right

    def options(self, axis: str = "x") -> dict[str, Any]:
        return {f"log{axis}": True, f"{axis}lim": self.limits, f"{axis}ticks": self.ticks()}


def signed_log_ticks(low: float, high: float) -> list[tuple[float, str]]:
    """Ticks for an axis that shows arcsinh(value), which is linear near 0 and logarithmic far from it."""
    step = 1 + int(np.arcsinh(high) - np.arcsinh(low)) // 20
    sizes = [10**power for power in range(1, 10, step)]
    values = [*(-size for size in sizes), 0, *sizes]
    return [(float(np.arcsinh(value)), _power_label(value)) for value in values if low <= value <= high]


def _power_label(value: int) -> str:
    size = abs(value)
    return "−" * (value < 0) + (str(size) if size <= 1000 else "10" + "⁴⁵⁶⁷⁸⁹"[len(str(size)) - 5])


def framed(layers: list[Any], height: int, **options: Any) -> hv.Overlay:
    """Layers in the shared look, with their legend in one line above them."""
    return hv.Overlay(layers).opts(**frame(height, **LEGEND_ABOVE, **options))
