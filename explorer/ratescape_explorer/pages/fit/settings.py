"""The fit page's settings: what the Fit button asks of the library, and the same as Python."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import param

import ratescape
from ratescape.analysis.diagnostics import Diagnostics, diagnostics_steps
from ratescape.analysis.options import Options
from ratescape.analysis.result import Fit, as_fit
from ratescape.analysis.running import DEFAULT_MAX_CLASSES
from ratescape.data.examples import EXAMPLES
from ratescape.data.sources import Upload
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step, finish

OWN = "own"
OPTIONS = tuple(Options().of_fitting())
TREE_OPTIONS = tuple(name for name in vars(Options()) if name not in OPTIONS)
# What is looked at belongs to one result, and the sliders to one model of it.
SLIDERS = ("trial", "first_class", "second_class")
LOOKED_AT = ("chosen", "site", *SLIDERS)
_CLASSES = 1, limits.CLASSES.value
_CONTROLS = {
    "branch_lengths": "“Fit branch lengths”",
    "shared_taxa": "“Keep only the shared taxa”",
    "tree_index": "“Which tree”",
}


@dataclass(frozen=True)
class OwnFiles:
    """Each is an upload, a path, an object given in Python, or None."""

    alignment: Any = None
    tree: Any = None


class Request(param.Parameterized):
    """What to fit, and the model, site and sliders on which to open the result."""

    data = param.Selector(
        objects={**{name: name for name in EXAMPLES}, "Your own files": OWN}, label="Alignment"
    )
    model = param.String(default="GTR+F+R3", label="Model string (values in braces stay fixed)")
    scan = param.Boolean(doc="Compare all rate models, in place of fitting one.")
    max_classes = param.Integer(
        default=DEFAULT_MAX_CLASSES, bounds=_CLASSES, softbounds=(1, 20), label="Up to k"
    )
    branch_lengths = param.Selector(objects={"Fit branch lengths": "fit", "Keep as given": "fixed"})
    min_bases = param.Integer(default=1, bounds=(1, 10**7), label="Min. bases per column")
    seed = param.Integer(default=0, bounds=(0, 2**32), label="Seed")
    constant_sites = param.String(label="Constant sites to add (A,C,G,T)")
    ascertainment = param.Selector(
        objects={"Recognise and correct (+ASC)": "auto", "Take the data as whole": "none"}, label="SNP data"
    )
    shared_taxa = param.Boolean(label="Keep only the shared taxa")
    tree_index = param.Integer(default=0, bounds=(0, 10**7), label="Which tree (0: the only one)")
    own = param.ClassSelector(class_=OwnFiles, default=OwnFiles(), instantiate=False, precedence=-1)
    elsewhere = param.Boolean(precedence=-1, doc="The result was made elsewhere, so its script opens a file.")

    chosen = param.String(doc="The model of a scan that is on show, if not the one that BIC chose.")
    site = param.Integer(
        default=0, bounds=(0, limits.CELLS.value), doc="The column on show. With 0, a typical one."
    )
    trial = param.String(doc="Where the sliders are, as a model string. Empty at the fit.")
    first_class = param.Integer(default=1, bounds=_CLASSES)
    second_class = param.Integer(default=2, bounds=_CLASSES)

    @property
    def own_in_use(self) -> OwnFiles:
        return self.own if self.data == OWN else OwnFiles()

    def keywords(self) -> dict[str, Any]:
        """For `fit` or `scan`: the options that apply and differ from their defaults."""
        names = OPTIONS + TREE_OPTIONS * (self.own_in_use.tree is not None)
        changed = [name for name in names if getattr(self, name) != Request.param[name].default]
        return {name: getattr(self, name) for name in ["max_classes"] * self.scan + changed}

    def design(self) -> object:
        """All that the result depends on."""
        return self.data, self.own_in_use, self.model, self.keywords()

    def steps(self) -> Iterator[Step[Diagnostics]]:
        """Refusals name the page's controls, in place of the options of the command line."""
        yield Step("Reading the data")
        data = (self.own.alignment, self.own.tree) if self.data == OWN else ratescape.example(self.data)
        if data[0] is None:
            raise InputError("Choose an alignment file first.")
        try:
            Options(constant_sites=self.constant_sites)
        except InputError as refusal:
            raise InputError(f"“Constant sites to add”: {refusal}") from None
        steps: Any = ratescape.scan_steps if self.scan else ratescape.fit_steps
        try:
            for step in steps(*data, self.model, **self.keywords()):
                yield step.map(lambda result: Diagnostics(as_fit(result)))
        except InputError as refusal:
            raise InputError(refusal.worded(_CONTROLS)) from None

    def script(self, *, finished: bool = True) -> str:
        """Statements that set `fit`, or `scan`. What Python cannot repeat is taken from the saved fit."""
        verb, files = "scan" if self.scan else "fit", vars(self.own_in_use).values()
        named = all(isinstance(part, Upload | str | os.PathLike | None) for part in files)
        if self.elsewhere or not (finished and named):
            return f'{verb} = ratescape.load("fit.json"){".scan" * self.scan}  # from Download'
        own = ", ".join(repr(file_name(part)) for part in files)
        data = own if self.data == OWN else f"ratescape.example({self.data!r})"
        arguments = "".join(f", {name}={value!r}" for name, value in self.keywords().items())
        return (
            f"alignment, tree = {data}\n{verb} = ratescape.{verb}(alignment, tree, {self.model!r}{arguments})"
        )


class FitSettings(Request):
    """The tabs look into a result, so for them it is one more setting."""

    mode = param.Selector(
        objects={"Slice at the sliders’ weights": "slice", "Profile over the two weights": "profile"}
    )
    answer = param.Parameter(precedence=-1, doc="The last Outcome of a Request.")
    diagnostics = param.ClassSelector(
        class_=Diagnostics, precedence=-1, doc="The fit on show, if any, and what is known of it so far."
    )

    @property
    def fit(self) -> Fit:
        """The fit on show."""
        if self.diagnostics is None:
            raise InputError("There is no fit yet.")
        return self.diagnostics.fit


@cache
def opening() -> Diagnostics:
    """Computed once for the process. Nothing in it can be changed, so visitors may all look at it."""
    return finish(diagnostics_steps(finish(Request().steps())))


def controls_for(options: Options) -> dict[str, Any]:
    """The options of a fit, as the page's Parameters hold them."""
    return options.of_fitting() | {"constant_sites": ",".join(map(str, options.constant_sites or ()))}


def file_name(source: Any) -> str | None:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return source.name if isinstance(source, Upload) else None


def load_steps(saved: Upload) -> Iterator[Step[Fit]]:
    yield Step("Checking the saved fit")
    yield Step.holding(as_fit(ratescape.load(saved)), "Done")
