"""Other programs as independent judges: IQ-TREE itself, and the rules of RAxML-NG."""

import re
import subprocess

import numpy as np
from scipy import stats

from oracle import log_space_pruning
from ratescape.data.tree_files import parse_newick
from ratescape.models.substitution import SubstitutionModel

RAXML_MODEL = re.compile(
    r"GTR\{(?P<q>[^}]+)\}\+FU\{(?P<freqs>[^}]+)\}(\+IU\{(?P<invariant>[^}]+)\})?"
    r"(\+G(?P<slices>\d+)m\{(?P<alpha>[^}]+)\}|\+R(?P<k>\d+)\{(?P<rates>[^}]+)\}\{(?P<weights>[^}]+)\})?"
)


def iqtree_score(program, folder, alignment_path, exported, *options):
    """Its log-likelihood for a model string with every value given, on a tree with fixed lengths."""
    (folder / "given.nwk").write_text(exported["tree"])
    command = [program, "-s", alignment_path, "-te", folder / "given.nwk", "-m", exported["model"]]
    command += [
        "-blfix",
        "-blmin",
        "1e-12",
        "-keep-ident",
        "-pre",
        folder / "peer",
        "-redo",
        "-quiet",
        *options,
    ]
    subprocess.run(command, check=True, capture_output=True)
    return float(re.search(r"Log-likelihood of the tree: (\S+)", (folder / "peer.iqtree").read_text())[1])


def raxml_score(alignment, newick, model):
    """What RAxML-NG's rules make of a model string: rates get mean 1, and are then divided by 1 - p."""
    parts = RAXML_MODEL.fullmatch(model).groupdict()
    parts = {name: np.array(text.split("/"), dtype=float) for name, text in parts.items() if text}
    rates, weights = parts.get("rates", np.ones(1)), parts.get("weights", np.ones(1))
    assert len(rates) == len(weights) == parts.get("k", 1) and rates.min() > 0
    if "alpha" in parts:
        law, slices = stats.gamma(parts["alpha"][0]), int(parts["slices"][0])
        cuts, weights = law.ppf(np.linspace(0, 1, slices + 1)), np.ones(slices)
        rates = np.array([law.expect(lb=cuts[j], ub=cuts[j + 1], epsabs=1e-13) for j in range(slices)])
    (share,) = parts.get("invariant", [0.0])
    weights = weights / weights.sum() * (1 - share)
    q = SubstitutionModel("GTR", tuple(parts["q"][:5] / parts["q"][5]), tuple(parts["freqs"]))
    classes = [0, *rates / (rates @ weights)], [share, *weights]
    return log_space_pruning(alignment, parse_newick(newick), q, *classes).sum()
