"""Writing the files of a very long alignment."""

from collections.abc import Iterator

from contest import Row, ours

from inputs import SCRATCH, simulated, write

TAXA, SITES, MODEL = 8, 3_000_000, "GTR+F+R4"
MOST_MEGABYTES = 600


def run() -> Iterator[Row]:
    data = write("long", *simulated(TAXA, SITES))
    command = "fit", data.alignment, "--tree", data.tree, "--model", MODEL
    without, with_files = ours(*command)[0], ours(*command, "--out", SCRATCH / "long", "--overwrite")[0]
    yield {
        "work": f"`--out` on {TAXA} x {SITES:,}, `{MODEL}`",
        "measured": f"{with_files}; without `--out`, {without}",
        "target": f"under {MOST_MEGABYTES} MB",
        "met": with_files.megabytes < MOST_MEGABYTES,
    }
