"""The command line's grammar. It imports nothing heavy, so `--help` is instant."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable

from ratescape.analysis.options import ASCERTAINMENT, BRANCH_LENGTHS, Options
from ratescape.runtime.files import user_path
from ratescape.version import __version__

_MODEL_HELP = "as in IQ-TREE, such as GTR+F+R4 or 'K80{1.5}+I+G4'; values in braces are held fixed"


class _Parser(ArgumentParser):
    def convert_arg_line_to_args(self, line: str) -> list[str]:
        return [line.strip()] if line.strip() else []


def build_parser() -> ArgumentParser:
    parser = _Parser(prog="ratescape", description="Rate variation across DNA sites.")
    parser.add_argument("--version", action="version", version=f"ratescape {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    fit = commands.add_parser("fit", help="fit one model, or choose one")
    _add_one_alignment(fit, f"{_MODEL_HELP} (default: scan under GTR+FO, and report the model chosen)")

    scan = commands.add_parser("scan", help="compare 1 to 10 rate classes and the gamma baselines")
    _add_one_alignment(scan, "the substitution model, with no rate part (default: GTR+FO)")
    scan.add_argument("--max-classes", type=_whole(1), default=10, metavar="K", help="default: 10")

    batch = commands.add_parser("batch", help="fit many alignments", fromfile_prefix_chars="@")
    batch.add_argument(
        "alignments", nargs="+", metavar="ALIGNMENT", help="or @FILE, with one path on each line"
    )
    batch.add_argument("--out", type=user_path, required=True, metavar="DIR", help="run again to resume")
    batch.add_argument(
        "--tree-suffix", metavar="SUFFIX", help="each gene's tree is beside it, as NAME.SUFFIX"
    )
    batch.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler (default: this machine)")
    _add_fit_options(batch, f"{_MODEL_HELP} (default: choose for each gene)")

    example = commands.add_parser("example", help="print the paths of a bundled alignment and its tree")
    example.add_argument("name", metavar="NAME", help="primates, 16s-200 or 16s-1028")

    serve = commands.add_parser("serve", help="serve the dashboard")
    serve.add_argument("--address", default="127.0.0.1", help="default: 127.0.0.1, this machine only")
    serve.add_argument("--port", type=_whole(0, 65535), default=5006, help="default: 5006")
    serve.add_argument(
        "--origin",
        action="append",
        default=[],
        metavar="HOST[:PORT]",
        help="a name that browsers use for this server",
    )
    serve.add_argument("--prefix", default="", metavar="PATH", help="serve under this path, behind a proxy")
    serve.add_argument("--show", action="store_true", help="open a browser")
    serve.epilog = "Set RATESCAPE_PASSWORD to make visitors sign in."
    return parser


def _add_one_alignment(parser: ArgumentParser, model_help: str) -> None:
    parser.add_argument("alignment", metavar="ALIGNMENT", help="FASTA, PHYLIP, NEXUS, Clustal or Stockholm")
    _add_fit_options(parser, model_help)
    parser.add_argument(
        "--out", type=user_path, metavar="DIR", help="write the saved fit, site rates and trees here"
    )
    parser.add_argument("--intervals", action="store_true", help="add 95%% profile intervals, and the band")
    parser.add_argument(
        "--adequacy", action="store_true", help="test whether the model could give these data"
    )
    parser.add_argument("--report", action="store_true", help="with --out, also write report.html")


def _add_fit_options(parser: ArgumentParser, model_help: str) -> None:
    parser.add_argument("--tree", metavar="FILE", help="Newick or NEXUS (default: build one)")
    parser.add_argument("--model", help=model_help)
    parser.add_argument(
        "--branch-lengths",
        type=lambda text: text.strip().lower(),
        choices=BRANCH_LENGTHS,
        help="fit: re-estimate them, with a mean rate of 1 (the default); fixed: keep them as given",
    )
    parser.add_argument("--tree-index", type=_whole(1), metavar="N", help="use the N-th tree of the file")
    parser.add_argument("--shared-taxa", action="store_true", help="keep only the taxa that both files hold")
    parser.add_argument(
        "--min-bases",
        type=_whole(1),
        metavar="N",
        help="leave out columns with fewer observed bases",
    )
    parser.add_argument(
        "--constant-sites",
        metavar="A,C,G,T",
        help="how many constant columns were removed; they are put back",
    )
    parser.add_argument(
        "--ascertainment",
        type=str.lower,
        choices=ASCERTAINMENT,
        help="auto: recognise an alignment of variable sites alone, and add +ASC (the default)",
    )
    parser.add_argument("--seed", type=_whole(0), help="for cross-validation, the bootstrap and --adequacy")
    parser.add_argument(
        "--threads", type=_whole(1), metavar="N", help="at most N (default: every usable core)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in DIR")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    parser.set_defaults(**vars(Options()))


def _whole(least: int, most: int = 2**63 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.strip().isdecimal() or not least <= int(text) <= most:
            bounds = f"{least} or more" if most > 10**9 else f"from {least} to {most}"
            raise ArgumentTypeError(f"expected a whole number, {bounds}, not {text!r}")
        return int(text)

    return parse
