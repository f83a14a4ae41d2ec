"""Many alignments on any `concurrent.futures` executor: a saved fit for each gene, and one table."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Generator, Iterable
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ratescape.analysis.inputs import Settings, checked_tree_options
from ratescape.analysis.running import DEFAULT_MODEL, fit
from ratescape.analysis.saving import saved_text
from ratescape.data import sources
from ratescape.models.strings import parse_model
from ratescape.runtime.csv_text import csv_text
from ratescape.runtime.errors import InputError
from ratescape.runtime.files import check_destination, remove_files, user_path, write_file
from ratescape.runtime.progress import Step, finish
from ratescape.runtime.threads import thread_count

if TYPE_CHECKING:
    import pandas as pd

FilePath = str | os.PathLike[str]
Row = dict[str, Any]
_OURS = "rows/README"
_COMPRESSED = {".gz", ".bz2", ".xz", ".zst"}
# Files travel with their tasks, so workers need no shared disk. This much may be under way at once.
_BYTES_IN_FLIGHT = 200_000_000
_TASKS_IN_FLIGHT = 2000
_COLUMNS = "gene error model n_taxa n_sites log_likelihood n_parameters aic bic converged alpha tree_length"


def batch(alignments: Iterable[FilePath], out: FilePath, **options: Any) -> "pd.DataFrame":
    """Fit each alignment, and return a table with one row for each, in order.

    The folder `out` gets `genes.csv` and `fits/GENE.json`. A gene that fails has its message in the `error`
    column, and the rest go on. Run again to resume: finished genes are kept, and failed ones are retried.

    Options are those of `fit`, and: `tree_suffix` finds each gene's tree beside its alignment; `executor`
    is any `concurrent.futures` executor, such as Dask's `client.get_executor()`; `overwrite=True` replaces
    results that came from other data or settings.
    """
    return finish(batch_steps(alignments, out, **options))


def batch_steps(
    alignments: Iterable[FilePath],
    out: FilePath,
    *,
    tree: FilePath | None = None,
    tree_suffix: str | None = None,
    model: str | None = None,
    branch_lengths: str = "fit",
    min_bases: int = 1,
    seed: int = 0,
    tree_index: int | None = None,
    shared_taxa: bool = False,
    executor: Executor | None = None,
    overwrite: bool = False,
) -> "Generator[Step[pd.DataFrame], None, None]":
    """`batch`, reporting as genes finish."""
    if tree is not None and tree_suffix is not None:
        raise InputError("Give one tree for all genes, or a suffix for each gene's own tree, but not both.")
    spec = parse_model(DEFAULT_MODEL if model is None else model)
    settings, has_tree = Settings(branch_lengths, min_bases, seed), (tree, tree_suffix) != (None, None)
    options = vars(settings) | {
        "model": None if model is None else str(spec),
        "tree_index": checked_tree_options(has_tree, settings, tree_index, shared_taxa),
        "shared_taxa": bool(shared_taxa),
    }
    genes, folder = _genes(alignments, tree, tree_suffix), _Folder(user_path(out), overwrite)
    rows: dict[str, Row] = {}
    running: dict[Future[tuple[Row, str]], tuple[_Gene, str, int]] = {}

    def step() -> "Step[pd.DataFrame]":
        done = dict(rows)
        stage = f"{len(done)} of {len(genes)} genes"
        return Step(
            stage,
            len(done) / len(genes),
            None,
            lambda: _table([done[g.name] for g in genes if g.name in done]),
        )

    def collect() -> None:
        for future in wait(running, timeout=0.25, return_when=FIRST_COMPLETED).done:
            gene, fingerprint, _ = running.pop(future)
            try:
                row, text = future.result()
                rows[gene.name] = folder.keep(gene.name, fingerprint, {"gene": gene.name} | row, text)
            except Exception as error:  # whatever stops one gene, a lost worker included, spares the others
                rows[gene.name] = _failure(gene, error)

    with ExitStack() as stack:
        pool = executor or stack.enter_context(ThreadPoolExecutor(thread_count()))
        stack.callback(lambda: folder.write_table(rows))
        stack.callback(lambda: [future.cancel() for future in running])
        for gene in genes:
            try:
                files = gene.read()
                fingerprint = _fingerprint(files, options)
                if earlier := folder.finished(gene.name, fingerprint):
                    rows[gene.name] = earlier
                else:
                    size = sum(len(file.content) for file in files)
                    running[pool.submit(_fit_gene, files, options)] = gene, fingerprint, size
            except (InputError, BrokenExecutor) as error:
                rows[gene.name] = _failure(gene, error)
            yield step()
            while (
                len(running) >= _TASKS_IN_FLIGHT
                or sum(task[2] for task in running.values()) > _BYTES_IN_FLIGHT
            ):
                collect()
                yield step()
        while running:
            collect()
            yield step()
    yield step()


@dataclass(frozen=True)
class _Gene:
    name: str
    alignment: Path
    tree: Path | None

    def read(self) -> list[sources.Upload]:
        files = (sources.load(path) for path in (self.alignment, self.tree) if path)
        return [sources.Upload(file.name, file.content) for file in files]


def _genes(alignments: Iterable[FilePath], tree: FilePath | None, tree_suffix: str | None) -> list[_Gene]:
    """A gene is named after its file, and after its folder too if that alone would be ambiguous."""
    paths = [Path(alignments)] if isinstance(alignments, str | os.PathLike) else list(map(Path, alignments))
    if not paths:
        raise InputError("A batch needs at least one alignment.")
    stems = [Path(path.stem if path.suffix.lower() in _COMPRESSED else path.name).stem for path in paths]
    uses = Counter(stem.casefold() for stem in stems)
    genes: dict[str, _Gene] = {}
    for path, stem in zip(paths, stems, strict=True):
        name = stem if uses[stem.casefold()] == 1 else f"{path.absolute().parent.name}-{stem}"
        if name.casefold() in genes:
            raise InputError(
                f"{genes[name.casefold()].alignment} and {path} would both be the gene {name!r}. Rename one."
            )
        own_tree = None if tree_suffix is None else path.parent / f"{stem}.{tree_suffix.lstrip('.')}"
        genes[name.casefold()] = _Gene(name, path, own_tree if tree is None else Path(tree))
    return list(genes.values())


class _Folder:
    """`fits/GENE.json` is the saved fit. `rows/GENE.json`, written after it, marks the gene as finished."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        self._path, self._overwrite = path, overwrite
        check_destination([path / "genes.csv"], overwrite=overwrite or (path / _OURS).exists())
        write_file(path / _OURS, "Each file here marks a gene as finished.\n", overwrite=True)

    def finished(self, gene: str, fingerprint: str) -> Row | None:
        record = _record(self._path / "rows" / f"{gene}.json")
        if record and record["fingerprint"] == fingerprint:
            return record["row"] if (self._path / "fits" / f"{gene}.json").exists() else None
        if record and not self._overwrite:
            raise InputError(
                f"{self._path} holds a result for {gene} from other data or settings. Choose another folder, "
                "or replace it with --overwrite (in Python, overwrite=True)."
            )
        if record:
            remove_files([self._path / "rows" / f"{gene}.json"])
        return None

    def keep(self, gene: str, fingerprint: str, row: Row, saved_fit: str) -> Row:
        write_file(self._path / "fits" / f"{gene}.json", saved_fit, overwrite=True)
        record = json.dumps({"fingerprint": fingerprint, "row": row})
        write_file(self._path / "rows" / f"{gene}.json", record, overwrite=True)
        return row

    def write_table(self, rows: dict[str, Row]) -> None:
        """Genes finished by earlier runs stay in the table, unless this run was to replace them."""
        records = filter(None, map(_record, (self._path / "rows").glob("*.json")))
        earlier = {record["row"]["gene"]: record["row"] for record in records}
        every = earlier | rows if self._overwrite else rows | earlier
        write_file(
            self._path / "genes.csv",
            csv_text(_table([every[gene] for gene in sorted(every)])),
            overwrite=True,
        )


def _record(path: Path) -> dict[str, Any] | None:
    try:
        record = json.loads(path.read_bytes())
        return record if record["fingerprint"] and record["row"]["gene"] else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _fingerprint(files: list[sources.Upload], options: dict[str, Any]) -> str:
    parts = [hashlib.sha256(file.content).hexdigest() for file in files]
    return hashlib.sha256(json.dumps([parts, options], sort_keys=True).encode()).hexdigest()


def _fit_gene(files: list[sources.Upload], options: dict[str, Any]) -> tuple[Row, str]:
    result = fit(files[0], files[1] if len(files) > 1 else None, **options)
    keys = "model", "n_sites", "log_likelihood", "n_parameters", "aic", "bic", "converged", "alpha"
    row = {key: getattr(result, key) for key in keys}
    row |= {"n_taxa": result.inputs.alignment.n_taxa, "tree_length": float(result.curves.lengths.sum())}
    if result.spec.rates.kind != "GC":
        for number, (rate, weight) in enumerate(zip(result.rates, result.weights, strict=True), 1):
            row |= {f"rate_{number}": rate, f"weight_{number}": weight}
    return row, saved_text(result)


def _failure(gene: _Gene, error: Exception) -> Row:
    message = (
        str(error) if isinstance(error, InputError) else f"{gene.alignment}: {type(error).__name__}: {error}"
    )
    return {"gene": gene.name, "error": message}


def _table(rows: list[Row]) -> "pd.DataFrame":
    import pandas as pd

    columns = list(dict.fromkeys([*_COLUMNS.split(), *(key for row in rows for key in row)]))
    kinds = dict.fromkeys(("n_taxa", "n_sites", "n_parameters"), "Int64") | {
        "converged": "boolean",
        "alpha": "float",
    }
    return pd.DataFrame(rows, columns=columns).astype(kinds)
