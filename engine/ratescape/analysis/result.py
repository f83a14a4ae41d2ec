"""The result of fitting one model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from ratescape.analysis import export_formats
from ratescape.analysis.adequacy import SIMULATIONS, Adequacy, adequacy_steps
from ratescape.analysis.comparison import Scan
from ratescape.analysis.flags import flags
from ratescape.analysis.inputs import Inputs
from ratescape.analysis.refitting import Refitter
from ratescape.analysis.sentences import band_sentence
from ratescape.analysis.sites import iqtree_rate_chunks, site_table
from ratescape.analysis.uncertainty import (
    REPLICATES,
    FittedBand,
    Uncertainty,
    band_steps,
    held_fixed,
    interval_steps,
)
from ratescape.data.newick import to_newick
from ratescape.data.tree import Tree
from ratescape.fitting.lengths import saturated_branches
from ratescape.fitting.model_strings import ModelSpec
from ratescape.fitting.npmle import Ceiling, ceiling_steps
from ratescape.likelihood.table import CurveTable
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.runtime.arrays import Floats
from ratescape.runtime.lazy import slow_property
from ratescape.runtime.progress import Step, finish, last_of
from ratescape.runtime.tables import Tabular
from ratescape.site_models.estimate import Estimate

if TYPE_CHECKING:
    import pandas as pd

_JSON_KEYS = (
    "name model log_likelihood rates weights alpha rate_parameters saturated_share mean_rate tree_length "
    "parameters freqs n_parameters n_sites "
    "aic aicc bic finished converged reason flags notes tree iqtree raxml_model"
)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Tabular):
    """One model fitted to one alignment. `log_likelihood` is exact for the values shown.

    `scan` is the comparison that chose this model, if one did. `topology` is the tree that was given or
    built. `stopped` marks the best fit so far, taken before the fitter was done.
    """

    inputs: Inputs
    spec: ModelSpec
    topology: Tree
    estimate: Estimate
    scan: "Scan[Fit] | None" = None
    stopped: bool = False

    def within(self, scan: "Scan[Fit]") -> "Fit":
        return replace(self, scan=scan)

    @property
    def finished(self) -> bool:
        """False if this fit, or the scan that it belongs to, was stopped early."""
        return not self.stopped and (self.scan is None or self.scan.finished)

    @property
    def name(self) -> str:
        """The rate part, such as `R4` or `I+G4`."""
        return self.spec.rates.name

    @property
    def model(self) -> str:
        return str(self.spec)

    @property
    def log_likelihood(self) -> float:
        return self.estimate.log_likelihood

    @slow_property
    def distribution(self) -> RateDistribution:
        return self.estimate.distribution.ascending()

    @property
    def rates(self) -> list[float]:
        """Ascending. Under `+GC` these are the nodes of the quadrature."""
        return list(self.distribution.rates)

    @property
    def weights(self) -> list[float]:
        return list(self.distribution.weights)

    @property
    def rate_parameters(self) -> dict[str, float]:
        """The values that set the classes of a parametric model, such as `{"alpha": 0.4}`."""
        return self.spec.rates.parameters(self.estimate)

    def cumulative(self, rates: Floats) -> Floats:
        """The fitted share of sites at or below each rate."""
        return self.spec.rates.cumulative(self.estimate, rates)

    @property
    def alpha(self) -> float | None:
        """The shape of a gamma model."""
        return self.rate_parameters.get("alpha")

    @property
    def curves(self) -> TreeCurves:
        """The site curves on the fitted tree and Q."""
        return self.estimate.curves

    @property
    def substitution_model(self) -> SubstitutionModel:
        return self.curves.model

    @property
    def parameters(self) -> dict[str, float]:
        """The values in Q by name, such as `{"kappa": 4.2}`."""
        return self.substitution_model.named_parameters

    @property
    def freqs(self) -> list[float]:
        return list(self.substitution_model.freqs)

    @property
    def converged(self) -> bool:
        return self.estimate.converged

    @property
    def reason(self) -> str:
        """Why the fitter stopped."""
        return self.estimate.reason

    @slow_property
    def fitted_tree(self) -> Tree:
        """With the user's root, names and labels. The root has no effect on the likelihood."""
        if np.array_equal(self.curves.lengths, self.curves.traversal.gather(self.topology)):
            return self.topology  # its lengths were held fixed, or it is a saved fit's own
        return self.curves.traversal.scatter(self.curves.lengths, self.topology)

    @property
    def tree(self) -> str:
        """`fitted_tree` as Newick."""
        return to_newick(self.fitted_tree)

    @property
    def tree_length(self) -> float:
        """The sum of the branches of `tree`."""
        return math.fsum(np.nan_to_num(self.fitted_tree.lengths))

    @slow_property
    def length_is_open(self) -> bool:
        """Whether `tree_length` only stands for a range that reaches 0 or infinity. A flag says why."""
        return self.inputs.fit_lengths and bool(
            self.estimate.length_limit or saturated_branches(self.estimate)
        )

    @property
    def saturated_share(self) -> float:
        """The weight of the classes that the data cannot tell from an infinite rate."""
        return float(np.sum(self.estimate.distribution.weights, where=self.estimate.saturated))

    @property
    def mean_rate(self) -> float:
        """Of the sites that are not saturated."""
        return self.estimate.mean_rate

    @property
    def n_sites(self) -> int:
        return self.inputs.patterns.n_sites

    @property
    def n_parameters(self) -> int:
        """Everything taken from the data except the topology. Counted frequencies count, as in IQ-TREE."""
        fit_lengths = self.inputs.fit_lengths
        of_rates = self.spec.rates.n_parameters(fit_lengths=fit_lengths)
        return self.spec.substitution.n_parameters + of_rates + len(self.curves.lengths) * fit_lengths

    @property
    def n_free_classes(self) -> int:
        """0 if a few parameters tie the classes together."""
        return self.distribution.classes * self.spec.rates.has_free_classes

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def aicc(self) -> float | None:
        """None where there are too few sites for it to be defined."""
        spare = self.n_sites - self.n_parameters - 1
        return self.aic + 2 * self.n_parameters * (self.n_parameters + 1) / spare if spare > 0 else None

    @property
    def bic(self) -> float:
        return self.n_parameters * math.log(self.n_sites) - 2 * self.log_likelihood

    @property
    def iqtree(self) -> dict[str, str]:
        """A model string and a tree that IQ-TREE scores to the same log-likelihood."""
        model = export_formats.iqtree_model(self.estimate, self.spec)
        return {"model": model, "tree": to_newick(self._portable_tree())}

    @property
    def raxml_model(self) -> str:
        """The model as RAxML-NG spells it, to go with `raxml_tree`."""
        return export_formats.raxml_model(self.estimate, self.spec)

    @property
    def raxml_tree(self) -> str:
        """`iqtree["tree"]` with its polytomies resolved."""
        return to_newick(export_formats.resolved(self._portable_tree()))

    def _portable_tree(self) -> Tree:
        return export_formats.portable_tree(self.fitted_tree, self.distribution.mean, self.inputs)

    def iqtree_alignment(self) -> str:
        """The data as they were fitted, as FASTA under the names in `iqtree["tree"]` and `raxml_tree`."""
        return export_formats.portable_fasta(self.inputs)

    @property
    def notes(self) -> list[str]:
        """What the user should know about the data."""
        return list(self.inputs.notes)

    @property
    def flags(self) -> list[str]:
        """Classes that coincide, are nearly empty or sit on a bound, and other doubts about the values."""
        return list(self._flags)

    @slow_property
    def _flags(self) -> tuple[str, ...]:
        return flags(self.estimate, self.spec, self.fitted_tree, fit_lengths=self.inputs.fit_lengths)

    @slow_property
    def distinguishable_classes(self) -> int:
        """The fewest classes that fit these data not significantly worse (by under 3.0 in log-likelihood)."""
        if self.distribution.distinct().classes == 1:
            return 1
        return self.refitter(CurveTable(self.curves)).distinguishable_classes()

    @slow_property
    def fine_table(self) -> CurveTable:
        """The site curves on a grid that is fine enough for intervals."""
        return CurveTable(self.curves, fine=True)

    def refitter(self, table: CurveTable) -> Refitter:
        return Refitter(self.estimate, self.spec.rates, table, fit_lengths=self.inputs.fit_lengths)

    def uncertainty(self, *, replicates: int = REPLICATES) -> Uncertainty:
        """The band of all distributions that the data cannot reject, and intervals for this fit's values.

        Parameters
        ----------
        replicates : int
            Bootstrap samples for the mean rate, which is the band's unit when the lengths are fitted.

        Returns
        -------
        Uncertainty

        Examples
        --------
        >>> import ratescape
        >>> fit = ratescape.fit(*ratescape.example("primates"), "HKY+F+G4")
        >>> fit.uncertainty().table()["quantity"].tolist()
        ['tree_length', 'alpha']
        """
        return finish(self.uncertainty_steps(replicates=replicates))

    def uncertainty_steps(
        self, *, replicates: int = REPLICATES, so_far: Uncertainty | None = None
    ) -> Iterator[Step[Uncertainty]]:
        """The band comes first, then each interval. `so_far` resumes from the result of a step."""
        self.inputs.check_memory(self.distribution.classes)
        fit_lengths = self.inputs.fit_lengths
        if so_far is None:
            band = self._band if replicates == REPLICATES else self._band_from(replicates)
            so_far = yield from last_of(band_steps(band, held_fixed(fit_lengths=fit_lengths)))
        yield from interval_steps(so_far, self.estimate, self.spec, fit_lengths=fit_lengths)

    @slow_property
    def _band(self) -> FittedBand:
        return self._band_from(REPLICATES)

    def _band_from(self, replicates: int) -> FittedBand:
        seed, relative = self.inputs.options.seed, self.inputs.fit_lengths
        return FittedBand(self.estimate, self.fine_table, relative=relative, replicates=replicates, seed=seed)

    def adequacy(self, replicates: int = SIMULATIONS) -> Adequacy:
        """Whether this model could have produced the data, judged by simulating from it.

        Parameters
        ----------
        replicates : int
            Alignments to simulate, from the fit's `seed`. It takes 19 to reject a model at the 5% level.

        Returns
        -------
        Adequacy

        Examples
        --------
        >>> import ratescape
        >>> ratescape.fit(*ratescape.example("primates"), "JC").adequacy().rejected
        True
        """
        return finish(self.adequacy_steps(replicates))

    def adequacy_steps(self, replicates: int = SIMULATIONS) -> Iterator[Step[Adequacy]]:
        self.inputs.check_memory(self.distribution.classes)
        return adequacy_steps(
            self.estimate,
            self.spec.rates,
            self.fitted_tree,
            fit_lengths=self.inputs.fit_lengths,
            replicates=replicates,
            seed=self.inputs.options.seed,
        )

    def ceiling(self) -> Ceiling:
        """The best that any rate distribution can do on this fit's tree and Q."""
        return finish(self.ceiling_steps())

    def ceiling_steps(self) -> Iterator[Step[Ceiling]]:
        self.inputs.check_memory(self.distribution.classes)
        return ceiling_steps(self.curves, self.estimate.observed.distinct())

    def sites(self) -> "pd.DataFrame":
        """One row for each column of the alignment. The `log_likelihood` column sums to the total."""
        with_classes = not self.spec.rates.is_continuous
        return site_table(self.inputs.alignment, self.estimate, self.fine_table, with_classes=with_classes)

    def iqtree_rates(self) -> str:
        """Posterior mean rates in the form of IQ-TREE's `.rate` file."""
        return "".join(iqtree_rate_chunks(self.estimate, invariant=self.spec.rates.invariant))

    def sentence(self) -> str:
        """What the data say whatever the model, then what this model makes of them."""
        return self._sentence

    @slow_property
    def _sentence(self) -> str:
        if self.inputs.patterns.is_constant().all():
            return self.model_sentence()
        lead = band_sentence(self._band, variable_only=self.spec.variable_only)
        return " ".join(filter(None, [self._preface(), lead, self._model_sentence()]))

    def model_sentence(self) -> str:
        """`sentence` without the band, which takes a moment on large data."""
        return " ".join(filter(None, [self._preface(), self._model_sentence()]))

    def _preface(self) -> str:
        corrected = "The data are variable sites alone, so the likelihood is corrected for that (+ASC)."
        parts = ["Unfinished: this is the best result so far."] * (not self.finished)
        return " ".join(parts + [corrected] * self.spec.variable_only)

    def _model_sentence(self) -> str:
        if self.inputs.patterns.is_constant().all():
            found = "no site varies, so the rates cannot be estimated"
        elif self.estimate.length_limit == "upper":
            found = "the slow rates are unseen, so the fit has a tree of undetermined length"
        else:
            one_rate = self.distribution.distinct().classes == 1
            found = f"the fit has {'one rate' if one_rate else self.spec.rates.describe(self.estimate)}"
            found += f" and {self._scale_in_words()}"
        return (
            f"Under {self.model}, in {self.inputs.alignment.n_taxa:,} sequences of {self.n_sites:,} sites, "
            f"{found}. The log-likelihood is {self.log_likelihood:.3f}"
            f"{'' if self.converged else ' (not converged)'}."
        )

    def _scale_in_words(self) -> str:
        if not self.inputs.fit_lengths:
            return f"a mean rate of {self.mean_rate:.3g}"
        return "a tree of " + (
            "undetermined length" if self.length_is_open else f"length {self.tree_length:.3g}"
        )

    def columns(self) -> dict[str, list[Any]]:
        """One row for each class. A continuous distribution has none."""
        shown = 0 if self.spec.rates.is_continuous else self.distribution.classes
        return {
            "class": list(range(1, shown + 1)),
            "rate": self.rates[:shown],
            "weight": self.weights[:shown],
        }

    def to_dict(self) -> dict[str, Any]:
        """What `ratescape fit --json` prints. Each key is also an attribute."""
        return {key: getattr(self, key) for key in _JSON_KEYS.split()}

    def __repr__(self) -> str:
        return f"Fit({self.model}, log_likelihood={self.log_likelihood:.3f}, converged={self.converged})"

    def _repr_html_(self) -> str:
        return super()._repr_html_() + "".join(
            f"<p>{escape(remark)}</p>" for remark in self.flags + self.notes
        )


Result = Fit | Scan[Fit]


def as_fit(result: Result) -> Fit:
    """A fit as it is, and of a scan the model that it chose."""
    return result.best if isinstance(result, Scan) else result


def as_scan(result: Result) -> Scan[Fit]:
    """A scan as it is, and of a fit the scan that chose it or else one of that fit alone."""
    return result if isinstance(result, Scan) else result.scan or Scan([result])
