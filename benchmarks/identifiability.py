"""How long the identifiability calls take, and how quickly their page follows a slider."""

import statistics
import time
from collections.abc import Callable
from timeit import repeat
from typing import Any

from bokeh.document import Document

from ratescape import identifiability as tools
from ratescape.models.rates import RateDistribution
from ratescape_explorer.pages.identifiability import IdentifiabilityView
from ratescape_explorer.pages.identifiability.settings import TREES

HKY = "HKY{5}+F{0.4,0.3,0.2,0.1}"
TRUTH = RateDistribution([0, 1], [0.2, 0.8])
SLIDER_SECONDS = 0.1
CALLS: dict[str, tuple[Callable[[], object], float]] = {
    "check_pair, HKY": (lambda: tools.check_pair(HKY, [0.2], 2), 0.01),
    "look_alike, weight held": (lambda: tools.look_alike(HKY, [0.2], TRUTH, fixed={"weight1": 0.5}), 0.1),
    "find_twin, κ unknown": (lambda: tools.find_twin(HKY, [0.2], TRUTH, kappa_known=False), 0.5),
    "supported_classes, 5 taxa": (lambda: tools.supported_classes(HKY, TREES["5 taxa"]), 0.2),
}


def slider_seconds(name: str) -> float:
    """The median from a new value to every updated plot in a rendered page, at full detail, on the server."""
    view = IdentifiabilityView(model="HKY")
    view.__panel__().get_root(Document())
    redrawn: list[float] = []
    view._patterns.param.watch(lambda _: redrawn.append(time.perf_counter()), "object")
    waits = []
    for step in range(15):
        start = time.perf_counter()
        setattr(view, name, 0.15 + 0.1 * step)
        waits.append(redrawn[-1] - start)
    return statistics.median(waits)


def run() -> list[dict[str, Any]]:
    timed = [
        (work, statistics.median(repeat(call, number=1, repeat=7)), target)
        for work, (call, target) in CALLS.items()
    ]
    for label, name in ("the rival's rate", "rival_rate"), ("κ", "kappa"):
        timed.append((f"The identifiability page follows {label}", slider_seconds(name), SLIDER_SECONDS))
    return [
        {
            "work": work,
            "measured": f"{1000 * took:.0f} ms",
            "target": f"under {1000 * target:.0f} ms",
            "met": took < target,
        }
        for work, took, target in timed
    ]


if __name__ == "__main__":
    for row in run():
        print(*row.values(), sep=" | ")
