"""The result of fitting one model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ratescape.analysis import peers
from ratescape.analysis.flags import flags
from ratescape.analysis.inputs import Inputs
from ratescape.analysis.sites import iqtree_rate_text, site_table
from ratescape.analysis.uncertainty import Refitter, Uncertainty
from ratescape.data.newick import to_newick
from ratescape.data.tree import Tree
from ratescape.fitting.classes import distinct
from ratescape.fitting.coordinates import given_rates_and_weights, shares_beside_invariant
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.joint import has_free_scale
from ratescape.fitting.npmle import Ceiling, ceiling_steps
from ratescape.likelihood.table import CurveTable
from ratescape.likelihood.trees import TreeCurves
from ratescape.models.rates import RateDistribution
from ratescape.models.strings import ModelSpec
from ratescape.models.substitution import PARAMETER_NAMES, SubstitutionModel
from ratescape.runtime.html import summary_html
from ratescape.runtime.lazy import slow_property
from ratescape.runtime.progress import Step, finish

if TYPE_CHECKING:
    import pandas as pd

    from ratescape.analysis.comparison import Scan


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """One model fitted to one alignment. `log_likelihood` is exact for the values shown.

    `scan` is the comparison that chose this model, if one did. `topology` is the tree that was given or
    built. `stopped` marks the best fit so far, taken before the fitter was done.
    """

    inputs: Inputs
    spec: ModelSpec
    topology: Tree
    estimate: Estimate
    scan: "Scan | None" = field(default=None)
    stopped: bool = False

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
    def alpha(self) -> float | None:
        """The shape of a gamma model."""
        return self.estimate.alpha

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
        return dict(zip(PARAMETER_NAMES[self.spec.name], self.substitution_model.parameters, strict=True))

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
        if not self.inputs.fit_lengths:
            return self.topology
        return self.curves.traversal.scatter(self.curves.lengths, self.topology)

    @property
    def tree(self) -> str:
        """`fitted_tree` as Newick."""
        return to_newick(self.fitted_tree)

    @property
    def n_sites(self) -> int:
        return self.inputs.patterns.n_sites

    @property
    def n_parameters(self) -> int:
        """Everything taken from the data except the topology. Counted frequencies count, as in IQ-TREE."""
        rates, fit_lengths = self.spec.rates, self.inputs.fit_lengths
        count = self.spec.parameters.count(None) + 3 * isinstance(self.spec.freqs, str)
        count += len(self.curves.lengths) * fit_lengths
        free_scale = has_free_scale(rates, fit_lengths=fit_lengths)
        if rates.kind == "R":
            given_rates, given_weights = given_rates_and_weights(rates)
            weights = max(given_weights.count(None) - 1, 0) + shares_beside_invariant(rates)
            return count + given_rates.count(None) + weights - (free_scale and fit_lengths)
        count += (rates.kind != "" and rates.alpha is None) + (
            rates.invariant and rates.invariant_weight is None
        )
        return count + (free_scale and not fit_lengths)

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
        tree = to_newick(peers.portable_tree(self.fitted_tree, self.distribution.mean, self.inputs))
        return {"model": peers.iqtree_model(self.estimate, self.spec.rates), "tree": tree}

    @property
    def raxml_model(self) -> str:
        """The model as RAxML-NG spells it, to go with `raxml_tree`."""
        return peers.raxml_model(self.estimate, self.spec.rates)

    @property
    def raxml_tree(self) -> str:
        """`iqtree["tree"]` with its polytomies resolved."""
        return to_newick(
            peers.resolved(peers.portable_tree(self.fitted_tree, self.distribution.mean, self.inputs))
        )

    def iqtree_alignment(self) -> str:
        """The data as they were fitted, as FASTA under the names in `iqtree["tree"]` and `raxml_tree`."""
        return peers.portable_fasta(self.inputs)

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
        return flags(self.estimate, self.spec, fit_lengths=self.inputs.fit_lengths)

    @slow_property
    def distinguishable_classes(self) -> int:
        """The fewest classes that fit these data not significantly worse (by under 3.0 in log-likelihood)."""
        if distinct(self.distribution).classes == 1:
            return 1
        return self.refitter(fine=False).distinguishable_classes()

    @slow_property
    def fine_table(self) -> CurveTable:
        """The site curves on a grid that is fine enough for intervals."""
        return CurveTable(self.curves, fine=True)

    def refitter(self, *, fine: bool) -> Refitter:
        table = self.fine_table if fine else CurveTable(self.curves)
        return Refitter(self.estimate, self.spec.rates, table, fit_lengths=self.inputs.fit_lengths)

    def uncertainty(self, *, replicates: int = 200) -> Uncertainty:
        """Profile intervals, and a bootstrap band for the cumulative distribution."""
        return finish(self.uncertainty_steps(replicates=replicates))

    def uncertainty_steps(self, *, replicates: int = 200) -> Iterator[Step[Uncertainty]]:
        self.inputs.check_memory(self.distribution.classes)
        return self.refitter(fine=True).uncertainty_steps(replicates, self.inputs.settings.seed)

    def ceiling(self) -> Ceiling:
        """The best that any rate distribution can do on this fit's tree and Q."""
        return finish(self.ceiling_steps())

    def ceiling_steps(self) -> Iterator[Step[Ceiling]]:
        self.inputs.check_memory(self.distribution.classes)
        return ceiling_steps(self.curves, distinct(self.distribution))

    def sites(self) -> "pd.DataFrame":
        """One row for each column of the alignment. The `log_likelihood` column sums to the total."""
        with_classes = self.spec.rates.kind != "GC"
        return site_table(self.inputs.alignment, self.estimate, self.fine_table, with_classes=with_classes)

    def iqtree_rates(self) -> str:
        """Posterior mean rates in the form of IQ-TREE's `.rate` file."""
        return iqtree_rate_text(self.estimate, invariant=self.spec.rates.invariant)

    def sentence(self) -> str:
        """The result in plain words."""
        classes, taxa = distinct(self.distribution), self.inputs.alignment.n_taxa
        rates, weights = classes.rates, classes.weights
        if self.inputs.patterns.is_constant().all():
            shape = "no site varies, so the rates cannot be estimated"
        elif classes.classes == 1:
            shape = f"every site evolves at the same rate ({rates[0]:.3g})"
        elif self.alpha:
            shape = f"rates follow a gamma distribution of shape {self.alpha:.3g}"
            if self.spec.rates.invariant:
                share = _percent(self.estimate.distribution.weights[0])
                shape = f"{share} of sites never change, the others' {shape}"
            shape += f", and the mean rate is {classes.mean:.3g}"
        else:
            slowest = "never change" if rates[0] == 0 else f"evolve at rate {rates[0]:.3g}"
            shape = (
                f"rates fall into {classes.classes} classes: the slowest "
                f"{_percent(weights[0])} of sites {slowest}, "
                f"and the fastest {_percent(weights[-1])} evolve at rate {rates[-1]:.3g}"
            )
        unfinished = "Unfinished: this is the best result so far. " * (not self.finished)
        return (
            f"{unfinished}Under {self.model}, in {taxa:,} sequences of {self.n_sites:,} sites, {shape}. "
            f"The log-likelihood is {self.log_likelihood:.3f}{'' if self.converged else ' (not converged)'}."
        )

    def to_dict(self) -> dict[str, Any]:
        """What `ratescape fit --json` prints. Each key is also an attribute."""
        keys = (
            "name model log_likelihood rates weights alpha parameters freqs "
            "n_parameters n_sites aic aicc bic "
            "finished converged reason flags notes tree iqtree raxml_model"
        )
        return {key: getattr(self, key) for key in keys.split()}

    def __repr__(self) -> str:
        return f"Fit({self.model}, log_likelihood={self.log_likelihood:.3f}, converged={self.converged})"

    def _repr_html_(self) -> str:
        shown = self.distribution.classes if self.spec.rates.kind != "GC" else 0
        columns = {"class": range(1, shown + 1), "rate": self.rates[:shown], "weight": self.weights[:shown]}
        return summary_html(" ".join([self.sentence(), *self.flags, *self.notes]), columns, digits=4)


def _percent(share: float) -> str:
    return f"{100 * share:.0f}%" if 0.095 < share < 0.995 else f"{100 * share:.{2 if share < 0.5 else 4}g}%"
