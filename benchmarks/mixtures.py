"""How quickly the mixtures page follows a slider, and how long `duality` takes."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from bokeh.document import Document

from ratescape.mixtures import duality
from ratescape.mixtures.duality_theorem import MODELS
from ratescape_explorer.pages.mixtures import MixturesView

SLIDER_SECONDS, DUALITY_SECONDS = 0.15, 1.0
MOVES = {
    "x": [0.005 + 0.01 * step for step in range(12)],
    "alpha": [0.01 + 0.02 * step for step in range(12)],
    "c": [0.06 + 0.012 * step for step in range(12)],
}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def slider_seconds(model: str, name: str) -> float:
    """The median from a new value to updated curves, trees and sentence in a rendered page, on the server."""
    view = MixturesView(model=model)
    view.__panel__().get_root(Document())
    redrawn: list[float] = []
    view.current.lead.param.watch(lambda _: redrawn.append(time.perf_counter()), "object")
    waits = []
    for value in MOVES[name]:
        start = time.perf_counter()
        setattr(view, name, round(value, 3))
        waits.append(redrawn[-1] - start)
        redrawn.clear()
    return statistics.median(waits)


def row(work: str, measured: float, target: float) -> dict[str, Any]:
    return {
        "work": work,
        "measured": f"{1000 * measured:.0f} ms",
        "target": f"under {1000 * target:.0f} ms",
        "met": measured < target,
    }


def run() -> list[dict[str, Any]]:
    MixturesView.warm_up()
    sliders = [
        row(f"Figure 3 follows the {name} slider, {model}", slider_seconds(model, name), SLIDER_SECONDS)
        for model in ("CFN", "JC")
        for name in MOVES
    ]
    verdicts = [
        row(f"duality({model!r})", seconds(partial(duality, model)), DUALITY_SECONDS) for model in MODELS
    ]
    return sliders + verdicts


if __name__ == "__main__":
    for result in run():
        print(*result.values(), sep="\t")
