"""`fit` and `scan`, and the step-by-step forms behind them that progress bars and Cancel use."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from ratescape.analysis.comparison import Scan
from ratescape.analysis.inputs import Inputs, Settings, read_inputs
from ratescape.analysis.result import Fit
from ratescape.analysis.scanning import compare_models, stopped_scan
from ratescape.data.tree import Tree
from ratescape.fitting.estimate import Estimate
from ratescape.fitting.fitter import Fitter
from ratescape.fitting.initial import initial_model
from ratescape.models.strings import ModelSpec, RateSpec, parse_model
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError, whole_number
from ratescape.runtime.progress import Step, finish, last_of

Result = TypeVar("Result")
DEFAULT_MODEL = "GTR+F"
DEFAULT_MAX_CLASSES = 10


def fit(
    alignment: Any, tree: Any = None, model: str | None = None, branch_lengths: str = "fit", **options: Any
) -> Fit:
    """Fit a model to an alignment.

    `alignment` and `tree` are paths, or Biopython or DendroPy objects. With no tree, one is built. `model`
    is spelt as in IQ-TREE, such as `GTR+F+R4`; with none, a scan under `GTR+F` chooses it. `branch_lengths`
    is `"fit"` (re-estimated, with a mean rate of 1) or `"fixed"` (as given, and the rates carry the scale).

    Options: `min_bases` leaves out columns with fewer observed bases; `seed` is for cross-validation and
    the bootstrap; `tree_index` picks one of several trees, from 1; `shared_taxa=True` keeps only the taxa
    that both files hold. Bad input raises `InputError`.
    """
    return finish(fit_steps(alignment, tree, model, branch_lengths, **options))


def scan(
    alignment: Any,
    tree: Any = None,
    model: str = DEFAULT_MODEL,
    max_classes: int = DEFAULT_MAX_CLASSES,
    **options: Any,
) -> Scan:
    """Fit 1 to `max_classes` free classes and the baselines, compare them, and find the ceiling.

    `model` has no rate part. The options are `branch_lengths` and those of `fit`.
    """
    return finish(scan_steps(alignment, tree, model, max_classes, **options))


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
) -> Iterator[Step[Fit]]:
    """`fit`, one iteration at a time. Stop at any step, and `step.result()` is the best fit so far."""
    spec = parse_model(DEFAULT_MODEL if model is None else model)
    settings = Settings(branch_lengths, min_bases, seed)
    yield Step("Reading the data")
    inputs = read_inputs(alignment, tree, settings, tree_index=tree_index, shared_taxa=shared_taxa)
    if model is None:
        yield from _mapped(_scan(inputs, spec, DEFAULT_MAX_CLASSES), lambda scan: scan.best)
    else:
        inputs.check_memory(_quadrature_nodes(inputs) if spec.rates.kind == "GC" else spec.rates.classes + 1)
        topology = yield from _topology(inputs, spec, lambda fit: fit)
        fit = yield from last_of(_fit(inputs, spec, topology))
        yield Step("Done", 1.0, fit.log_likelihood, partial(replace, fit, stopped=False))


def scan_steps(
    alignment: Any,
    tree: Any = None,
    model: str = DEFAULT_MODEL,
    max_classes: int = DEFAULT_MAX_CLASSES,
    *,
    branch_lengths: str = "fit",
    min_bases: int = 1,
    seed: int = 0,
    tree_index: int | None = None,
    shared_taxa: bool = False,
) -> Iterator[Step[Scan]]:
    """`scan`, one iteration at a time.

    Stop at any step, and `step.result()` holds the models fitted so far.
    """
    spec, settings = (
        parse_model(DEFAULT_MODEL if model is None else model),
        Settings(branch_lengths, min_bases, seed),
    )
    if spec.rates != RateSpec():
        without = replace(spec, rates=RateSpec())
        raise InputError(f"Model {model!r}: a scan tries every rate part itself, so give only {without}.")
    max_classes = whole_number(max_classes, "max_classes")
    limits.CLASSES.check(max_classes)
    yield Step("Reading the data")
    inputs = read_inputs(alignment, tree, settings, tree_index=tree_index, shared_taxa=shared_taxa)
    yield from _scan(inputs, spec, max_classes)


def _fit(inputs: Inputs, spec: ModelSpec, topology: Tree) -> Iterator[Step[Fit]]:
    steps = Fitter(inputs.patterns, topology, spec, fit_lengths=inputs.fit_lengths).fit(spec.rates)
    return _mapped(steps, partial(Fit, inputs, spec, topology, stopped=True))


def _scan(inputs: Inputs, spec: ModelSpec, max_classes: int) -> Iterator[Step[Scan]]:
    inputs.check_memory(_quadrature_nodes(inputs))
    topology = yield from _topology(
        inputs, replace(spec, rates=RateSpec.free(1)), lambda fit: stopped_scan([fit], max_classes, {})
    )
    yield from compare_models(inputs, spec, topology, max_classes)


def _topology(
    inputs: Inputs, spec: ModelSpec, wrap: Callable[[Fit], Result]
) -> Generator[Step[Result], None, Tree]:
    """The tree given, or else one built now. Stopping early gives a first fit on the best tree so far."""
    if inputs.tree is not None:
        return inputs.tree
    from ratescape.fitting.topology import search_tree

    def first_fit(tree: Tree) -> Result:
        step = next(_fit(inputs, spec, tree))
        assert step.result is not None
        return wrap(step.result())

    for step in search_tree(inputs.patterns, spec, initial_model(spec, inputs.patterns)):
        yield replace(step.map(first_fit), fraction=None)
    assert step.result is not None
    return step.result()


def _mapped(
    steps: Iterator[Step[Estimate]] | Iterator[Step[Scan]], convert: Callable[[Any], Fit]
) -> Iterator[Step[Fit]]:
    return (step.map(convert) for step in steps)


def _quadrature_nodes(inputs: Inputs) -> int:
    """About how many classes `+GC` takes."""
    return round(60 + 4 * inputs.alignment.n_taxa**0.5)
