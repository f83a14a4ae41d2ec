"""Tables that summarise the fits of `recover`, for each study, method and start."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ratescape.simulation.study import OUTCOMES

if TYPE_CHECKING:
    import pandas as pd

GROUPS = ["study", "taxa", "sites", "method", "start"]
# A smaller gain in log-likelihood, for each site, is rounding.
_ROUNDING = 1e-14


def summarise_estimates(fits: "pd.DataFrame") -> "pd.DataFrame":
    """One row for each parameter: its truth, mean, SD, the mean's Monte Carlo error, and three quantiles.

    Where a class ran away in any replicate, an average would describe the fitter's bound and not the data,
    so `mean`, `sd` and `mc_error` are NaN. Unconverged fits are included.

    Parameters
    ----------
    fits : DataFrame
        From `recover`.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> from ratescape import RateDistribution, simulation
    >>> study = simulation.Study("K80{5}", RateDistribution([0.2, 2]), distances=[0.3, 1], replicates=2)
    >>> simulation.summarise_estimates(simulation.recover(study))["parameter"].unique().tolist()
    ['rate1', 'rate2', 'weight1', 'weight2', 'mean_rate']
    """
    import pandas as pd

    parameters = [name.removeprefix("true_") for name in fits if name.startswith("true_")]
    rows = []
    for key, group in fits.groupby(GROUPS, sort=False):
        bounded = not (group["outcome"] == "runaway").any()
        for name in parameters:
            values = group[name]
            if values.isna().all():  # another study has more classes
                continue
            mean, sd = (values.mean(), values.std()) if bounded else (math.nan, math.nan)
            spread = mean, sd, sd / math.sqrt(len(values)), *np.quantile(values, [0.05, 0.5, 0.95])
            rows.append((*key, name, group[f"true_{name}"].iloc[0], *spread))
    columns = ["parameter", "truth", "mean", "sd", "mc_error", "q05", "median", "q95"]
    return pd.DataFrame(rows, columns=GROUPS + columns)


def summarise_runs(fits: "pd.DataFrame") -> "pd.DataFrame":
    """How the fits went: convergence, quartiles of the error, gain over the truth, and shares of outcomes.

    Parameters
    ----------
    fits : DataFrame
        From `recover`.

    Returns
    -------
    DataFrame
        One row for each study, method and start.

    Examples
    --------
    >>> from ratescape import RateDistribution, simulation
    >>> study = simulation.Study("K80{5}", RateDistribution([0.2, 2]), distances=[0.3, 1], replicates=2)
    >>> simulation.summarise_runs(simulation.recover(study))["fits"].tolist()
    [2, 2, 2]
    """
    import pandas as pd

    return pd.DataFrame(
        {
            **dict(zip(GROUPS, key, strict=True)),
            "fits": len(group),
            "unconverged": int((~group["converged"]).sum()),
            "median_iterations": np.median(group["iterations"]),
            **dict(
                zip(
                    ("error_q25", "error", "error_q75"),
                    group["error"].quantile([0.25, 0.5, 0.75]),
                    strict=True,
                )
            ),
            "mean_gain": group["gain"].mean(),
            "beat_truth": times_above_truth(group),
            **{outcome.replace(" ", "_"): (group["outcome"] == outcome).mean() for outcome in OUTCOMES},
        }
        for key, group in fits.groupby(GROUPS, sort=False)
    )


def times_above_truth(fits: "pd.DataFrame") -> int:
    """How many of the fits explain their data better than the truth does."""
    return int((fits["gain"] > _ROUNDING * fits["sites"]).sum())
