"""The surface in three dimensions, as in Figure 5.1 of the thesis."""

import numpy as np
import param
from panel.custom import JSComponent

from ratescape_explorer.pages.surface.survey import PairSurface
from ratescape_explorer.plots.style import DEPTHS, OUTLINE, TRUTH
from ratescape_explorer.plots.surface import DEPTH_SCALE, depths, shades
from ratescape_explorer.shell.text import asset

_MESH = 50


class Relief(JSComponent):
    """A mesh on a canvas, which a drag or the arrow keys turn. Height is depth, so the valley fits best."""

    mesh = param.Dict()

    _esm = asset("relief.js")

    def show_surface(self, pair: PairSurface) -> None:
        kept = np.linspace(0, len(pair.surface.rates1) - 1, _MESH).round().astype(int)
        _, high = DEPTH_SCALE
        depth = np.minimum(depths(pair.surface, pair.peak)[np.ix_(kept, kept)], high)
        top = float(pair.surface.rates1[-1])
        self.mesh = {
            "places": (pair.surface.rates1[kept] / top).round(4).tolist(),
            "heights": (depth / high).round(4).tolist(),
            "shades": shades(depth).tolist(),
            "palette": list(DEPTHS),
            "top": top,
            "ceiling": high,
            "truth": {
                "at": [
                    *(rate / top for rate in pair.truth.rates),
                    max(pair.peak - pair.truth_log_likelihood, 0) / high,
                ],
                "fill": TRUTH.colour,
                "outline": OUTLINE,
            },
        }
