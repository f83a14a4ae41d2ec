"""Many alignments on any `concurrent.futures` executor: a saved fit for each gene, and one table."""

import hashlib
import json
import logging
import os
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ratescape.analysis.batch_folder import BatchFolder, Record, gene_table, shared_settings
from ratescape.analysis.inputs import read_inputs
from ratescape.analysis.options import Options, documents_options
from ratescape.analysis.result import as_fit
from ratescape.analysis.running import DEFAULT_MAX_CLASSES, DEFAULT_MODEL, fit, scan
from ratescape.analysis.saving import saved_text
from ratescape.data import sources
from ratescape.fitting.model_strings import parse_model
from ratescape.runtime.errors import OPTION, InputError
from ratescape.runtime.files import user_path
from ratescape.runtime.progress import Step, finishing
from ratescape.runtime.tasks import Task, finished_tasks

if TYPE_CHECKING:
    import pandas as pd

FilePath = str | os.PathLike[str]
_COMPRESSED = {".gz", ".bz2", ".xz", ".zst"}
_CHECKING = "Checking the results in the folder"
_RESUME = "Finished genes are kept: run the batch again to resume."


@documents_options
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
    constant_sites: Sequence[int] | str | None = None,
    ascertainment: str = "auto",
    executor: Executor | None = None,
    overwrite: bool = False,
) -> "Generator[Step[pd.DataFrame], None, None]":
    """Fit many alignments. Run it again to resume: finished genes are kept, and failed ones are retried.

    Parameters
    ----------
    alignments : paths
    out : path
        The folder for `genes.csv` and `fits/GENE.json`. One that holds results from other data or settings,
        or in which another batch is running, is refused.
    tree : path, optional
        One tree for all genes.
    tree_suffix : str, optional
        Each gene's own tree lies beside its alignment, with this ending.
    model : str, optional
        As for `fit`.
    {options}
    executor : concurrent.futures.Executor, optional
        Such as Dask's `client.get_executor()`. The default is threads.
    overwrite : bool
        Replace the results that came from other data or settings.

    Returns
    -------
    pandas.DataFrame
        One row for each gene, in order. One that fails has its message in the `error` column, and the rest
        go on. `batch_steps` yields steps instead, as genes finish.

    Examples
    --------
    >>> import pathlib, ratescape
    >>> _ = pathlib.Path("pair.fasta").write_text(">one\\nACGTACGTAA\\n>two\\nACGTACCTAA\\n")
    >>> ratescape.batch(["pair.fasta"], "results", model="JC")["gene"].tolist()
    ['pair']
    """
    options, has_tree = Options.among(locals()), (tree, tree_suffix) != (None, None)
    if tree is not None and tree_suffix is not None:
        raise InputError("Give one tree for all genes, or a suffix for each gene's own tree, but not both.")
    spec = parse_model(DEFAULT_MODEL if model is None else model)
    if not has_tree:
        options.check_without_tree()
    genes, folder = _genes(alignments, tree, tree_suffix), BatchFolder(user_path(out))
    with folder.locked():
        saved = folder.saved_genes()
        for done, name in enumerate(saved):
            yield Step(_CHECKING, done / len(saved))
            folder.read(name)
        if model is None and not overwrite and (begun := folder.scanned_under()):
            spec = parse_model(begun)  # the default may have changed since this batch began
        request = _Request(str(spec), model is None, options)
        shared = shared_settings(
            spec, DEFAULT_MAX_CLASSES if request.scan else None, options, has_tree=has_tree
        )
        named: dict[str, _Gene] = {}
        for gene in genes.values():
            named[_name_in(folder, gene, request, taken=(genes, named))] = gene
            yield Step(_CHECKING)
        yield from _make_room(folder, named, request, shared, overwrite)
        yield from _fit_the_rest(folder, named, request, executor)


batch = finishing(batch_steps, "batch")


@dataclass(frozen=True)
class _Gene:
    """`is_ambiguous` if another file in the batch has the same stem."""

    alignment: Path
    tree: Path | None
    is_ambiguous: bool

    @property
    def names(self) -> tuple[str, str]:
        """Its name in this batch, and the one that it would have in other company."""
        stem = _stem(self.alignment)
        with_folder = f"{self.alignment.absolute().parent.name}-{stem}"
        return (with_folder, stem) if self.is_ambiguous else (stem, with_folder)

    def read(self) -> list[sources.Upload]:
        files = (sources.load(path) for path in (self.alignment, self.tree) if path)
        return [sources.Upload(file.name, file.content) for file in files]


@dataclass(frozen=True)
class _Request:
    """What to do with each gene's files: its alignment, and its tree if it has one."""

    model: str
    scan: bool
    options: Options

    def fit(self, files: list[sources.Upload]) -> tuple[Record, str]:
        alignment, tree, *_ = *files, None
        result = as_fit((scan if self.scan else fit)(alignment, tree, self.model, **vars(self.options)))
        return replace(Record.of(result), fingerprint=self.fingerprint(files)), saved_text(result)

    def checksums(self, files: list[sources.Upload]) -> dict[str, str | None]:
        alignment, tree, *_ = *files, None
        return read_inputs(alignment, tree, self.options).checksums

    def fingerprint(self, files: list[sources.Upload]) -> str:
        parts = [hashlib.sha256(file.content).hexdigest() for file in files]
        return hashlib.sha256(json.dumps([parts, vars(self.options)]).encode()).hexdigest()


def _stem(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() in _COMPRESSED else path.name).stem


def _genes(
    alignments: Iterable[FilePath], tree: FilePath | None, tree_suffix: str | None
) -> dict[str, _Gene]:
    """By their names in lower case, since some file systems ignore case."""
    try:
        paths = list(map(Path, [alignments] if isinstance(alignments, str | os.PathLike) else alignments))
    except TypeError:
        raise InputError("A batch takes the paths of alignments. For one in memory, use `fit`.") from None
    if not paths:
        raise InputError("A batch needs at least one alignment.")
    uses = Counter(_stem(path).casefold() for path in paths)
    genes: dict[str, _Gene] = {}
    for path in paths:
        own_tree = None if tree_suffix is None else path.parent / f"{_stem(path)}.{tree_suffix.lstrip('.')}"
        gene = _Gene(path, own_tree if tree is None else Path(tree), uses[_stem(path).casefold()] > 1)
        if (other := genes.setdefault(gene.names[0].casefold(), gene)) is not gene:
            raise InputError(
                f"{other.alignment} and {path} would both be the gene {gene.names[0]!r}. Rename one."
            )
    return genes


def _name_in(folder: BatchFolder, gene: _Gene, request: _Request, taken: tuple[dict[str, _Gene], ...]) -> str:
    """A gene keeps the name under which it was saved, whichever files come with it now."""
    name, alias = gene.names
    if alias not in folder.records or any(alias in names or alias.casefold() in names for names in taken):
        return name
    for candidate in name, alias:
        if candidate in folder.records and not _change_of_data(folder, candidate, gene, request):
            return candidate
    was_named_after_its_folder = _stem(Path(folder.records[alias].source)) == name
    return alias if was_named_after_its_folder else name


def _change_of_data(folder: BatchFolder, name: str, gene: _Gene, request: _Request) -> str | None:
    """How the gene's files differ from the data of the fit saved under `name`, if they do."""
    record = folder.records[name]
    try:
        files = gene.read()
        fingerprint = request.fingerprint(files)
        if fingerprint != record.fingerprint and request.checksums(files) != record.checksums:
            return f"The fit of {name} is from another alignment or tree than {gene.alignment} has now."
    except InputError as error:
        return f"The fit of {name} is from files that cannot be read now: {error}"
    folder.confirm(name, fingerprint)
    return None


def _make_room(
    folder: BatchFolder, genes: dict[str, _Gene], request: _Request, shared: dict[str, Any], overwrite: bool
) -> Iterator[Step[Any]]:
    """Leave only results that agree with this batch, or refuse it before anything has changed."""
    cut_short = [name for name in folder.faults if name in genes and folder.is_cut_short(name)]
    conflicts = {
        name: fault for name, fault in folder.faults.items() if name in genes and name not in cut_short
    }
    for name, record in list(folder.records.items()):
        if changed := [
            f"{key}: {value}" for key, value in record.settings.items() if shared.get(key) != value
        ]:
            conflicts[name] = f"The fit of {name} has other settings ({', '.join(changed)})."
        elif name in genes and (change := _change_of_data(folder, name, genes[name], request)):
            conflicts[name] = change
        yield Step(_CHECKING)
    for name, gene in genes.items():
        stem = gene.names[1]
        unclaimed = folder.records.get(stem) if gene.is_ambiguous and stem not in genes else None
        if unclaimed and folder.records.get(name, unclaimed).checksums == unclaimed.checksums:
            conflicts[stem] = f"The fit of {stem} may be an earlier one of {name}, which would count twice."
    reasons = [*conflicts.values(), *(f"{path} is not a batch's file." for path in folder.foreign_files())]
    if reasons and not overwrite:
        more = f" There are {len(reasons)} such conflicts." * (len(reasons) > 1)
        raise InputError(
            f"{folder.path} holds something other than this batch's results. {reasons[0]}{more} "
            f"Choose another folder, or replace what differs with {OPTION['overwrite']}."
        )
    # Nothing will take the place of a gene that is not in this batch, so its fit is not deleted.
    others = [name for name in conflicts if name not in genes]
    aside = folder.clear(remove=[*cut_short, *(conflicts.keys() & genes.keys())], set_aside=others)
    if others:
        logging.getLogger("ratescape").warning(
            "Fits that do not belong with this batch (%d) have been moved to %s.", len(others), aside
        )
    folder.write_cache()


def _fit_the_rest(
    folder: BatchFolder, genes: dict[str, _Gene], request: _Request, executor: Executor | None
) -> "Iterator[Step[pd.DataFrame]]":
    errors: dict[str, str] = {}
    done = [name for name in genes if name in folder.records]

    def step() -> "Step[pd.DataFrame]":
        count = len(done)

        def table() -> "pd.DataFrame":
            return gene_table(list(filter(set(done[:count]).__contains__, genes)), folder.records, errors)

        return Step(f"{count} of {len(genes)} genes", count / len(genes), None, table)

    def tasks() -> Iterator[Task]:
        for name in [name for name in genes if name not in folder.records]:
            try:
                files = genes[name].read()
            except InputError as error:
                errors[name] = str(error)
                done.append(name)
            else:
                yield Task(partial(request.fit, files), name, sum(len(file.content) for file in files))

    def collect(task: Task, future: Future[tuple[Record, str]]) -> None:
        try:
            folder.keep(task.name, *future.result())
        except InputError as error:
            errors[task.name] = str(error)
        except Exception as error:  # whatever stops one gene, a lost worker included, spares the others
            errors[task.name] = f"{genes[task.name].alignment}: {type(error).__name__}: {error}"
        done.append(task.name)

    try:
        with closing(finished_tasks(tasks(), executor, _RESUME)) as reports:
            for finished in reports:
                if finished:
                    collect(*finished)
                yield step()
    finally:
        folder.write_table(errors)
    yield step()
