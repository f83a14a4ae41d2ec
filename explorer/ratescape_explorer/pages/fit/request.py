"""What the Fit button asks of the library, the answer that it gets, and the same as Python."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import ratescape
from ratescape.analysis.diagnostics import Diagnostics
from ratescape.analysis.result import Fit, as_fit
from ratescape.data.sources import Upload
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step

_CONTROLS = {
    "branch_lengths": "“Fit branch lengths”",
    "shared_taxa": "“Keep only the shared taxa”",
    "tree_index": "“Which tree”",
}


@dataclass(frozen=True)
class Request:
    """The data are a bundled `example`, or else `alignment` and `tree`. With `max_classes`, it is a scan."""

    example: str | None
    alignment: Any
    tree: Any
    model: str
    max_classes: int | None
    options: dict[str, Any]

    def steps(self) -> Iterator[Step[Fit]]:
        yield Step("Reading the data")
        alignment, tree = ratescape.example(self.example) if self.example else (self.alignment, self.tree)
        if alignment is None:
            raise InputError("Choose an alignment file first.")
        if self.max_classes is None:
            yield from ratescape.fit_steps(alignment, tree, self.model, **self.options)
        else:
            for step in ratescape.scan_steps(alignment, tree, self.model, self.max_classes, **self.options):
                yield step.map(as_fit)

    def python(self) -> str:
        """Statements that set `fit`, or `scan`. Data that have no file are taken from the saved fit."""
        if self.example:
            data = f"ratescape.example({self.example!r})"
        elif all(isinstance(part, Upload | str | os.PathLike | None) for part in (self.alignment, self.tree)):
            data = f"{_file(self.alignment)!r}, {_file(self.tree)!r}"
        else:
            return _saved_python(scan=self.max_classes is not None)
        options = {"max_classes": self.max_classes} if self.max_classes else {}
        arguments = "".join(f", {name}={value!r}" for name, value in (options | self.options).items())
        verb = "scan" if self.max_classes else "fit"
        return (
            f"alignment, tree = {data}\n{verb} = ratescape.{verb}(alignment, tree, {self.model!r}{arguments})"
        )


@dataclass(frozen=True)
class Answer:
    """A result, with the request that made it. `look` is the model, site and sliders to open it on.

    Python cannot `repeat` a result that was opened from a file, so its snippet opens that file.
    """

    request: Request
    diagnostics: Diagnostics
    look: Mapping[str, Any] = field(default_factory=dict)
    repeat: bool = True

    def python(self) -> str:
        fit = self.diagnostics.fit
        return self.request.python() if self.repeat and fit.finished else _saved_python(scan=bool(fit.scan))


def answer_steps(request: Request, look: Mapping[str, Any]) -> Iterator[Step[Answer]]:
    """Refusals name the page's controls, in place of the options of the command line."""
    try:
        for step in request.steps():
            yield step.map(lambda fit: Answer(request, Diagnostics(fit), look))
    except InputError as refusal:
        raise InputError(refusal.worded(_CONTROLS)) from None


def _saved_python(*, scan: bool) -> str:
    statement = 'scan = ratescape.load("fit.json").scan' if scan else 'fit = ratescape.load("fit.json")'
    return f"{statement}  # from Download"


def _file(source: Any) -> str | None:
    return source.name if isinstance(source, Upload) else source and os.fspath(source)


def load_steps(saved: Upload) -> Iterator[Step[Fit]]:
    yield Step("Checking the saved fit")
    fit = as_fit(ratescape.load(saved))
    yield Step.holding(fit, "Done")
