"""A fit in plain words. They lead with what holds whatever the model: the band."""

import math

from ratescape.analysis.uncertainty import FittedBand

_SLOW, _FAST = 0.1, 3.0


def band_sentence(band: FittedBand, *, variable_only: bool) -> str:
    (fewest_slow, most_slow), (low, high) = band.at(_SLOW), band.at(_FAST)
    sites = "the variable sites" if variable_only else "sites"
    if max(fewest_slow, low) < 0.01 and min(most_slow, high) > 0.99:
        return f"The data do not say what share of {sites} evolve slowly, nor what share fast."
    mean = "the mean rate" if math.isclose(band.mean_rate, 1) else f"the mean rate ({band.mean_rate:.3g})"
    text = (
        f"{_between(fewest_slow, most_slow)} of {sites} evolve at under a "
        f"tenth of {mean}, and {_between(1 - high, 1 - low)} at over three times it."
    )
    return text[0].upper() + text[1:]


def _between(low: float, high: float) -> str:
    """Rounded outwards, so that the words claim no more than the band."""
    least, most = math.floor(100 * low + 1e-6), max(math.ceil(100 * high - 1e-6), 1)
    return f"at most {most}%" if least == 0 and most < 100 else f"between {least}% and {most}%"
