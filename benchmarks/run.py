"""Time every feature through Python, the command line and the browser, and print one table.

    python benchmarks/run.py [PART ...] [--data DIR] [--iqtree PROGRAM]

Run it on a quiet machine. Each part is a module of this folder whose `run` gives rows.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import argparse
import importlib
import sys
from pathlib import Path

WITH_DATA = ("fixed_lengths", "all_free", "scans", "tree_search", "kernel")
PARTS = (
    *WITH_DATA,
    "first_use",
    "batches",
    "long_output",
    "recovery",
    "identifiability",
    "mixtures",
    "browser",
    "fit_page",
    "stale_results",
)
VERDICTS = {True: "yes", False: "NO", None: ""}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument(
        "--data", type=Path, help="a folder with zika, turtle and multigene-125 and their trees"
    )
    parser.add_argument("--iqtree", default="iqtree2", help="the IQ-TREE program to compare with")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="only these data sets")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")

    print("| work | measured | target | met |\n|---|---|---|---|")
    missed = 0
    for part in options.parts or PARTS:
        module = importlib.import_module(part)
        for row in module.run(options) if part in WITH_DATA else module.run():
            met = None if row["met"] is None else bool(row["met"])
            print(f"| {row['work']} | {row['measured']} | {row['target']} | {VERDICTS[met]} |", flush=True)
            missed += met is False
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
