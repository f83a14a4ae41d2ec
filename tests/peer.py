"""IQ-TREE as an independent judge."""

import re
import subprocess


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
