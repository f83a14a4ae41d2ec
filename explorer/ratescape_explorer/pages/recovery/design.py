"""The page's settings, and the studies and the script that they stand for."""

from dataclasses import dataclass, replace
from typing import Any

import param

from ratescape.data.newick import to_newick
from ratescape.data.tree import Tree
from ratescape.fitting.em import TOLERANCE
from ratescape.models.rates import RateDistribution
from ratescape.runtime.errors import InputError
from ratescape.simulation import THESIS, Study
from ratescape_explorer.shell.controls import Count, Stepped
from ratescape_explorer.shell.settings import PairSettings

SITES = [digit * 10**power for power in range(2, 6) for digit in (1, 2, 5)] + [
    10**power for power in range(6, 11)
]
SWEEP_SITES, SWEEP_TAXA = [100, 1000, 10_000], [2, 4, 8, 16, 32]
SWEEP_PAIR_SITES = [10**power for power in range(5, 11)]
# One fit of this many taxa x sites takes well under a second, so Cancel is prompt.
MAX_CELLS = 2_000_000
# On a tree EM can crawl for thousands of iterations, each a pass over the alignment.
_TREE_EM_ITERATIONS = 300
_MAX_STARTS = 6
_MAX_START_RATE = 100


@dataclass(frozen=True)
class Plan:
    """What to run. `script` does the same in Python, and so identifies the result."""

    experiment: str
    studies: tuple[Study, ...]
    script: str


def parse_starts(text: str) -> list[RateDistribution]:
    parts = [part.strip() for part in text.split(";") if part.strip()]
    if not 1 <= len(parts) <= _MAX_STARTS:
        raise InputError(f"Give EM from 1 to {_MAX_STARTS} starts, with semicolons between them.")
    starts = []
    for part in parts:
        try:
            rate1, rate2, weight = map(float, part.replace(",", " ").split())
        except ValueError:
            rate1 = rate2 = weight = -1
        if not (0 <= rate1 <= _MAX_START_RATE and 0 <= rate2 <= _MAX_START_RATE and 0 <= weight <= 1):
            raise InputError(
                f"The start {part[:40]!r} must be three numbers: two rates from 0 to {_MAX_START_RATE}, "
                "then a weight from 0 to 1, as in 0.4, 0.5, 0.5."
            )
        starts.append(RateDistribution((rate1, rate2), (weight, 1 - weight)))
    return starts


class Design(PairSettings):
    """The defaults are the thesis's simulation, with fewer starts and replicates."""

    experiment = param.Selector(
        objects={
            "Your study": "own",
            "The thesis’s Tables 5.1 and 5.2": "thesis",
            "More sites or more taxa?": "sweep",
        }
    )
    rate1 = param.Number(default=0.0)
    taxa = Count(default=2, stops=[2, 3, 4, 6, 8, 12, 16, 32, 64], label="Taxa")
    sites: Any = Count(default=50_000, stops=SITES, label="Sites n")
    replicates = param.Integer(
        default=100, bounds=(1, 2000), softbounds=(10, 1000), step=10, label="Replicates"
    )
    sweep_replicates = param.Integer(
        default=20, bounds=(1, 200), softbounds=(5, 200), step=5, label="Replicates"
    )
    with_em = param.Boolean(default=True, label="Run plain EM too")
    starts = param.String(default="0, 1, 0.2; 0.4, 0.5, 0.5", label="Starts: γ₁, γ₂, f; …")
    tolerance = Stepped(default=TOLERANCE, stops=[1e-6, 1e-5, 1e-4, 1e-3], label="Stop at ε")
    own_tree = param.ClassSelector(class_=Tree, instantiate=False, precedence=-1)

    @property
    def on_tree(self) -> bool:
        return self.own_tree is not None or self.taxa > 2

    def affordable_sites(self) -> int:
        taxa = self.own_tree.n_tips if self.own_tree else self.taxa
        if not self.on_tree or self.sites * taxa <= MAX_CELLS:
            return self.sites
        return max((sites for sites in SITES if sites * taxa <= MAX_CELLS), default=SITES[0])

    def plan(self) -> Plan:
        plans = {"own": self._plan_own, "thesis": self._plan_thesis, "sweep": self._plan_sweep}
        studies, script = plans[self.experiment]()
        return Plan(self.experiment, tuple(studies), script)

    def _plan_thesis(self) -> tuple[list[Study], str]:
        script = f"""\
from dataclasses import replace

from ratescape.simulation import THESIS, compare_with_thesis, recover

study = replace(THESIS, seed={self.seed}, tolerance={self.tolerance!r})
fits = recover(study)
comparison = compare_with_thesis(fits, study)
print(comparison.sentence)
comparison
"""
        return [replace(THESIS, seed=self.seed, tolerance=self.tolerance)], script

    def _plan_own(self) -> tuple[list[Study], str]:
        options: dict[str, Any] = {"tree": self.own_tree} if self.own_tree else {"distances": [self.distance]}
        options |= {"sites": self.affordable_sites(), "replicates": self.replicates, "seed": self.seed}
        if self.data == "infinite" and not self.on_tree:
            options["infinite"] = True
        if self.with_em:
            options |= {"starts": parse_starts(self.starts), "tolerance": self.tolerance}
            options |= {"max_iterations": _TREE_EM_ITERATIONS} if self.on_tree else {}
        else:
            options["methods"] = ["free", "pinned"]
        study, script = self._study(options, "cloud_plot")
        if self.taxa > 2 and not self.own_tree:
            study, script = study.with_taxa(self.taxa), f"{script}.with_taxa({self.taxa})"
        script += """
fits = recover(study)
print(summarise_estimates(fits).to_string(), summarise_runs(fits).to_string(), sep="\\n")
cloud_plot(study, fits)
"""
        return [study], script

    def _plan_sweep(self) -> tuple[list[Study], str]:
        options = {"distances": [self.distance], "replicates": self.sweep_replicates, "seed": self.seed}
        study, script = self._study({**options, "methods": ["free"]}, "error_plot")
        script += f"""
trees = study.sweep(sites={SWEEP_SITES}, taxa={SWEEP_TAXA})
long_pairs = study.sweep(sites={SWEEP_PAIR_SITES})
fits = recover(*trees, *long_pairs)
print(summarise_estimates(fits).to_string(), summarise_runs(fits).to_string(), sep="\\n")
error_plot(fits, "sites") + error_plot(fits, "taxa")
"""
        return study.sweep(sites=SWEEP_SITES, taxa=SWEEP_TAXA) + study.sweep(sites=SWEEP_PAIR_SITES), script

    def _study(self, options: dict[str, Any], plot: str) -> tuple[Study, str]:
        arguments = "".join(f"    {name}={_python(value)},\n" for name, value in options.items())
        script = "from ratescape.data.tree_files import parse_newick\n" * ("tree" in options)
        script += f"""\
from ratescape.models.rates import RateDistribution
from ratescape.models.substitution import SubstitutionModel
from ratescape.simulation import Study, recover, summarise_estimates, summarise_runs
from ratescape_explorer.plots.recovery import {plot}

study = Study(
    {self.model_python()},
    {self.truth_python()},
{arguments})"""
        return Study(self.substitution_model(), self.truth(), **options), script


def _python(value: object) -> str:
    if isinstance(value, Tree):
        return f"parse_newick({to_newick(value)!r})"
    if isinstance(value, list) and isinstance(value[0], RateDistribution):
        return "[\n" + "".join(f"        {start!r},\n" for start in value) + "    ]"
    return repr(value)
