"""The folder of a batch.

`fits/GENE.json`, the saved fit, is the only authority on a gene. Loading a thousand takes long, so
`rows/GENE.json` caches what a batch needs of each, and is made again if it or the fit has changed.
"""

import hashlib
import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ratescape.analysis.ascertainment import corrected, has_few_constant_sites
from ratescape.analysis.options import Options
from ratescape.analysis.result import Fit
from ratescape.analysis.saving import load
from ratescape.fitting.model_strings import ModelSpec
from ratescape.runtime.csv_text import csv_text
from ratescape.runtime.errors import InputError
from ratescape.runtime.files import check_destination, move_file, remove_files, write_file
from ratescape.version import __version__

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
_COLUMNS = (
    "gene error model n_taxa n_sites log_likelihood n_parameters aic bic converged alpha tree_length "
    "mean_rate saturated_share flags notes"
)
_TABLE_BEGINS = b"gene,error,model,"
_CORRECTED = "model for variable sites"
_README = "ratescape batch caches a summary of each saved fit here. It makes any that are missing again.\n"


@dataclass(frozen=True)
class Record:
    """A saved fit in brief. `checksums` are of its data, and `source` is the name of its alignment's file.

    `fingerprint` stands for files that are known to hold those data, and so need not be parsed again.
    """

    row: Row
    settings: dict[str, Any]
    checksums: dict[str, str | None]
    source: str
    fingerprint: str | None = None

    @classmethod
    def of(cls, fit: Fit) -> "Record":
        keys = "model", "n_sites", "log_likelihood", "n_parameters", "aic", "bic", "converged", "alpha"
        inputs = fit.inputs
        row = {key: getattr(fit, key) for key in keys} | {
            "n_taxa": inputs.alignment.n_taxa,
            "tree_length": fit.tree_length,
            "mean_rate": fit.mean_rate,
            "saturated_share": fit.saturated_share,
            "flags": " ".join(fit.flags),
            "notes": " ".join(fit.notes),
        }
        row |= fit.rate_parameters
        for number, rate, weight in zip(*fit.columns().values(), strict=True):
            row |= {f"rate_{number}": rate, f"weight_{number}": weight}
        scanned = fit.scan.max_classes if fit.scan else None
        settings = shared_settings(fit.spec, scanned, inputs.options, has_tree=inputs.tree is not None)
        # Only the settings that made a difference to this gene can disagree with a later batch's.
        if not has_few_constant_sites(inputs):
            del settings["ascertainment"]
        by_default = fit.spec.variable_only and settings.get("ascertainment") == "auto"
        del settings["model" if by_default else _CORRECTED]
        return cls(row, settings, inputs.checksums, Path(inputs.alignment.source).name)


def shared_settings(
    spec: ModelSpec, max_classes: int | None, options: Options, *, has_tree: bool
) -> dict[str, Any]:
    """What all the genes in a folder must have in common. `max_classes` is None unless a scan chooses."""
    chosen = max_classes and f"chosen under {spec.substitution}, up to R{max_classes}"
    models = {"model": chosen or str(spec), _CORRECTED: chosen or str(corrected(spec))}
    counts = {"constant_sites": options.constant_sites and list(options.constant_sites)}  # as JSON has them
    return models | {"tree": "given" if has_tree else "built"} | options.of_fitting() | counts


class BatchFolder:
    """Once `read`, a file in `fits/` is in `records` if it is a finished fit, or else in `faults`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.records: dict[str, Record] = {}
        self.faults: dict[str, str] = {}
        self._table, self._readme = path / "genes.csv", path / "rows/README"
        self._uncached: set[str] = set()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The operating system holds the lock, and lifts it if the process is killed."""
        from filelock import FileLock, Timeout

        check_destination([self._table], overwrite=True)
        try:
            lock = FileLock(self.path / ".lock", thread_local=False).acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another batch is running in {self.path}. Wait for it to end, or choose another folder."
            ) from None
        except OSError as error:
            raise InputError(f"{self.path}: cannot lock this folder: {error.strerror}.") from None
        with lock:
            yield

    def saved_genes(self) -> list[str]:
        return sorted(path.stem for path in (self.path / "fits").glob("*.json"))

    def read(self, gene: str) -> None:
        with suppress(ValueError, KeyError, TypeError):
            cached = json.loads(_content(self._row(gene)))
            if cached["seal"] == self._seal(_content(self._fit(gene)), cached["record"]):
                self.records[gene] = Record(**cached["record"])
                return
        try:
            fit = load(self._fit(gene))
            if not (isinstance(fit, Fit) and fit.finished):
                raise InputError(f"{self._fit(gene)}: this is a scan or an unfinished fit.")
            self.records[gene] = Record.of(fit)
            self._uncached.add(gene)
        except InputError as error:
            self.faults[gene] = str(error)

    def scanned_under(self) -> str | None:
        """The substitution model under which the first gene's model was chosen, if it was."""
        models = (record.settings.get("model", "") for record in self.records.values())
        return next(
            (found[1] for model in models if (found := re.match("chosen under (.+), up to", model))), None
        )

    def is_cut_short(self, gene: str) -> bool:
        """Whether a batch saved this gene, and only the start of the file is left."""
        content = _content(self._fit(gene), unreadable=b"?").rstrip(b"\0")
        try:
            json.loads(content)
        except (ValueError, RecursionError):
            return content[:1] in (b"", b"{") and self._row(gene).exists()
        return False

    def foreign_files(self) -> list[Path]:
        """Files that no batch wrote, where a batch would write its table or its cache."""
        table = _content(self._table).removeprefix("\N{BYTE ORDER MARK}".encode())
        is_ours = table.startswith(_TABLE_BEGINS)
        rows = [] if is_ours or self._readme.exists() else sorted(self._readme.parent.glob("*.json"))
        return [self._table, *rows] if table and not is_ours else rows

    def confirm(self, gene: str, fingerprint: str) -> None:
        """Remember that files with this fingerprint hold the gene's data."""
        if self.records[gene].fingerprint != fingerprint:
            self.records[gene] = replace(self.records[gene], fingerprint=fingerprint)
            self._uncached.add(gene)

    def clear(self, *, remove: list[str], set_aside: list[str]) -> Path:
        """Take genes out of the results, and return the folder that holds those set aside."""
        aside = self.path / time.strftime("superseded-%Y%m%d-%H%M%S")
        for gene in set_aside:
            move_file(self._fit(gene), aside / self._fit(gene).name)
        for gene in (*remove, *set_aside):
            remove_files([self._table, self._fit(gene), self._row(gene)])
            self.records.pop(gene, None)
            self.faults.pop(gene, None)
        return aside

    def write_cache(self) -> None:
        if not self._readme.exists():
            write_file(self._readme, _README)
        for gene in self._uncached & self.records.keys():
            self._write_row(gene, self.records[gene], _content(self._fit(gene)))

    def keep(self, gene: str, record: Record, saved_fit: str) -> None:
        self._write_row(gene, record, saved_fit.encode())
        write_file(self._fit(gene), saved_fit)
        self.records[gene] = record

    def write_table(self, errors: dict[str, str]) -> None:
        """A row for every saved fit, for every gene whose fit is damaged, and for this run's `errors`."""
        errors = {gene: fault for gene, fault in self.faults.items() if self._row(gene).exists()} | errors
        table = gene_table(sorted({*self.records, *errors}), self.records, errors)
        write_file(self._table, csv_text(table), overwrite=True)

    def _write_row(self, gene: str, record: Record, saved_fit: bytes) -> None:
        cached = {"seal": self._seal(saved_fit, vars(record)), "record": vars(record)}
        write_file(self._row(gene), json.dumps(cached), overwrite=True)

    @staticmethod
    def _seal(saved_fit: bytes, record: dict[str, Any]) -> str:
        """It covers the version too, since another may word its flags or name its settings differently."""
        return hashlib.sha256(saved_fit + json.dumps([record, __version__]).encode()).hexdigest()

    def _fit(self, gene: str) -> Path:
        return self.path / "fits" / f"{gene}.json"

    def _row(self, gene: str) -> Path:
        return self.path / "rows" / f"{gene}.json"


def gene_table(genes: list[str], records: dict[str, Record], errors: dict[str, str]) -> "pd.DataFrame":
    import pandas as pd

    rows = [
        {"gene": gene} | ({"error": errors[gene]} if gene in errors else records[gene].row) for gene in genes
    ]
    columns = list(dict.fromkeys([*_COLUMNS.split(), *(key for row in rows for key in row)]))
    kinds = dict.fromkeys(("n_taxa", "n_sites", "n_parameters"), "Int64")
    return pd.DataFrame(rows, columns=columns).astype(kinds | {"converged": "boolean", "alpha": "float"})


def _content(path: Path, unreadable: bytes = b"") -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return unreadable
