"""`fit` and `scan`, and the step-by-step forms behind them that progress bars and Cancel use."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from ratescape.analysis.ascertainment import for_variable_sites, has_few_constant_sites, lacks_constant_sites
from ratescape.analysis.comparison import Scan
from ratescape.analysis.inputs import Inputs, read_inputs
from ratescape.analysis.options import Options, documents_options
from ratescape.analysis.result import Fit
from ratescape.analysis.scanning import compare_models, stopped_scan
from ratescape.data.tree import Tree
from ratescape.fitting.fitter import Fitter
from ratescape.fitting.model_strings import ModelSpec, parse_model
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError, whole_number
from ratescape.runtime.progress import Step, finishing, last_of
from ratescape.site_models import FreeRate, OneRate, scanned_models

Result = TypeVar("Result")
DEFAULT_MODEL = "GTR+FO"
DEFAULT_MAX_CLASSES = 10


@documents_options
def fit_steps(
    alignment: Any,
    tree: Any = None,
    model: str | None = None,
    branch_lengths: str = "fit",
    *,
    min_bases: int = 1,
    seed: int = 0,
    tree_index: int | None = None,
    shared_taxa: bool = False,
    constant_sites: Sequence[int] | str | None = None,
    ascertainment: str = "auto",
) -> Iterator[Step[Fit]]:
    """Fit a model to an alignment. Bad input raises `InputError`.

    Parameters
    ----------
    alignment : path, or Biopython or DendroPy alignment
    tree : path, Newick text, or Biopython or DendroPy tree, optional
        With none, one is built.
    model : str, optional
        Spelt as in IQ-TREE, such as "GTR+F+R4". With none, a scan under "GTR+FO" chooses it.
    {options}

    Returns
    -------
    Fit
        `fit_steps` yields steps instead. Stop at any, and `step.result()` is the best fit so far.

    Examples
    --------
    >>> import ratescape
    >>> fit = ratescape.fit(*ratescape.example("primates"), "GTR+F+R3")
    >>> round(fit.log_likelihood, 1), len(fit.rates)
    (-5719.1, 3)
    """
    options, spec = Options.among(locals()), parse_model(DEFAULT_MODEL if model is None else model)
    yield Step("Reading the data")
    inputs = read_inputs(alignment, tree, options)
    if model is None:
        yield from (step.map(lambda scan: scan.best) for step in _scan(inputs, spec, DEFAULT_MAX_CLASSES))
        return
    inputs.check_memory(spec.rates.most_classes(inputs.alignment.n_taxa))
    inputs, spec, topology = yield from _prepare(inputs, spec, lambda fit: fit)
    best = yield from last_of(_fit(inputs, spec, topology))
    yield Step.holding(replace(best, stopped=False), "Done", 1.0, best.log_likelihood)


@documents_options
def scan_steps(
    alignment: Any,
    tree: Any = None,
    model: str | None = DEFAULT_MODEL,
    max_classes: int = DEFAULT_MAX_CLASSES,
    *,
    branch_lengths: str = "fit",
    min_bases: int = 1,
    seed: int = 0,
    tree_index: int | None = None,
    shared_taxa: bool = False,
    constant_sites: Sequence[int] | str | None = None,
    ascertainment: str = "auto",
) -> Iterator[Step[Scan[Fit]]]:
    """Fit 1 to `max_classes` free classes and the baselines, compare them, and find the ceiling.

    Parameters
    ----------
    alignment, tree
        As for `fit`.
    model : str
        The substitution model, with no rate part.
    max_classes : int
    {options}

    Returns
    -------
    Scan
        `scan_steps` yields steps instead. Stop at any, and `step.result()` holds the models fitted so far.

    Examples
    --------
    >>> import ratescape
    >>> scan = ratescape.scan(*ratescape.example("primates"), "HKY+F", max_classes=3)
    >>> scan.chosen, scan["R2"].n_parameters
    ('G4', 27)
    """
    options, spec = Options.among(locals()), parse_model(DEFAULT_MODEL if model is None else model)
    if spec.rates != OneRate():
        raise InputError(
            f"Model {model!r}: a scan tries every rate part itself, so give only {spec.substitution}."
        )
    limits.CLASSES.check(max_classes := whole_number(max_classes, "max_classes"))
    yield Step("Reading the data")
    yield from _scan(read_inputs(alignment, tree, options), spec, max_classes)


fit, scan = finishing(fit_steps, "fit"), finishing(scan_steps, "scan")


def _fit(inputs: Inputs, spec: ModelSpec, topology: Tree) -> Iterator[Step[Fit]]:
    fitter = Fitter(inputs.patterns, topology, spec.substitution, fit_lengths=inputs.fit_lengths)
    return (step.map(partial(Fit, inputs, spec, topology, stopped=True)) for step in fitter.fit(spec.rates))


def _scan(inputs: Inputs, spec: ModelSpec, max_classes: int) -> Iterator[Step[Scan[Fit]]]:
    models = scanned_models(max_classes, fit_lengths=inputs.fit_lengths)
    inputs.check_memory(max(model.most_classes(inputs.alignment.n_taxa) for model in models))
    first = spec.with_rates(FreeRate(classes=1))
    inputs, spec, topology = yield from _prepare(
        inputs, first, lambda fit: stopped_scan([fit], max_classes, {})
    )
    yield from compare_models(inputs, spec, topology, max_classes)


def _prepare(
    inputs: Inputs, spec: ModelSpec, wrap: Callable[[Fit], Result]
) -> Generator[Step[Result], None, tuple[Inputs, ModelSpec, Tree]]:
    """The topology, and the data and model with the correction for variable sites if they need it."""
    if spec.variable_only:
        inputs, spec = for_variable_sites(inputs, spec)
    topology = yield from _topology(inputs, spec, wrap)
    to_be_decided = inputs.options.ascertainment == "auto" and not spec.variable_only
    if to_be_decided and has_few_constant_sites(inputs) and lacks_constant_sites(inputs, spec, topology):
        inputs, spec = for_variable_sites(inputs, spec)
    return inputs, spec, topology


def _topology(
    inputs: Inputs, spec: ModelSpec, wrap: Callable[[Fit], Result]
) -> Generator[Step[Result], None, Tree]:
    """The tree given, or else one built now. Stopping early gives a first fit on the best tree so far."""
    if inputs.tree is not None:
        return inputs.tree
    from ratescape.fitting.topology import search_tree

    # The search ranks moves without the correction, which bears on the lengths far more than on the topology.
    for step in search_tree(replace(inputs.patterns, variable_only=False), spec.substitution):
        yield replace(step.map(lambda tree: wrap(next(_fit(inputs, spec, tree)).answer())), fraction=None)
    return step.answer()
