"""The likelihood surface on which the fits of a recovery study are drawn."""

from dataclasses import replace

from ratescape.likelihood.framing import frame_peak
from ratescape.likelihood.surfaces import Surface, SurfaceGrid
from ratescape.runtime.errors import InputError
from ratescape.simulation.study import Study

REACH = 2.5  # where a rate axis ends, as a multiple of the fastest true rate
_GRID_SIZE = 161


def study_surface(study: Study) -> Surface:
    """The profile over f: of infinite data for pairs, and of the first replicate on a tree.

    A pair's surface is a long ridge, and is shown whole. On a tree, the axes close in on the peak.
    """
    if study.truth.classes != 2:
        raise InputError(f"A surface needs a truth with two classes, not {study.truth.classes}.")
    top = REACH * (max(study.truth.rates) or 1.0)
    spans = widest = (0.0, top / 2), (0.0, top)
    curves = (study if study.tree else replace(study, infinite=True)).data(0)
    if study.tree:
        spans = frame_peak(
            curves, study.truth.ascending(), (0, 1), lambda axis, _: widest[axis], profile=True
        )
    return SurfaceGrid(curves, *spans, size=_GRID_SIZE).profile()
