"""Fit an example or the visitor's own data, and look into the result."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import param

import ratescape
from ratescape.analysis.comparison import Scan, as_fit
from ratescape.analysis.exports import exports
from ratescape.analysis.findings import Findings, findings_steps
from ratescape.analysis.result import Fit
from ratescape.analysis.running import DEFAULT_MAX_CLASSES
from ratescape.data.examples import EXAMPLES
from ratescape.data.sources import Upload
from ratescape.models.strings import RateSpec
from ratescape.runtime import limits
from ratescape.runtime.progress import finish
from ratescape_explorer.pages import FIT
from ratescape_explorer.pages.fit.files import FilePanel
from ratescape_explorer.pages.fit.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.fit.model_editor import ModelEditor
from ratescape_explorer.pages.fit.request import Request, load_steps, saved_python
from ratescape_explorer.pages.fit.results import TABS, Results
from ratescape_explorer.pages.fit.trace import TracedProgress
from ratescape_explorer.plots.fit import words
from ratescape_explorer.report import report_html
from ratescape_explorer.shell.controls import button, field, select, toggle
from ratescape_explorer.shell.jobs import Job
from ratescape_explorer.shell.layout import group, stack, workbench
from ratescape_explorer.shell.notice import StaleMarker
from ratescape_explorer.shell.progress import JobProgress
from ratescape_explorer.shell.share import Downloads
from ratescape_explorer.shell.text import html
from ratescape_explorer.shell.view import View

OWN = "own"
_OPENING = Request("primates", None, None, "GTR+F+R3", None, {})
_OPTIONS = ("branch_lengths", "min_bases", "seed")
_TREE_OPTIONS = ("shared_taxa", "tree_index")
_FITTED = ("data", "model", "scan", "max_classes", *_OPTIONS, *_TREE_OPTIONS)
_LOOKED_AT = ("chosen", "site", "trial", "first_class", "second_class")
_CLASSES = 1, limits.CLASSES.value


class FitView(View):
    """`FitView()` opens on an example, and `FitView(result)` on a `Fit` or a `Scan`.

    `FitView("genes.fasta", "genes.nwk", model="HKY+F+R4")` fits your own data first.
    """

    data = param.Selector(
        objects={**{name: name for name in EXAMPLES}, "Your own files": OWN}, label="Alignment"
    )
    model = param.String(default=_OPENING.model, label="Model string (values in braces stay fixed)")
    scan = param.Boolean(doc="Compare all rate models, in place of fitting one.")
    max_classes = param.Integer(
        default=DEFAULT_MAX_CLASSES, bounds=_CLASSES, softbounds=(1, 20), label="Up to k"
    )
    branch_lengths = param.Selector(objects={"Fit branch lengths": "fit", "Keep as given": "fixed"})
    min_bases = param.Integer(default=1, bounds=(1, 10**7), label="Min. bases per column")
    seed = param.Integer(default=0, bounds=(0, 2**32), label="Seed")
    shared_taxa = param.Boolean(label="Keep only the shared taxa")
    tree_index = param.Integer(default=0, bounds=(0, 10**7), label="Which tree (0: the only one)")
    files_received = param.Integer(doc="Counts uploads, so that a new file makes the result stale.")

    tab = param.Selector(objects={label: name for name, (label, _) in TABS.items()}, label="View")
    chosen = param.String(doc="The model of a scan that is on show, if not the one that BIC chose.")
    site = param.Integer(
        default=0, bounds=(0, limits.CELLS.value), doc="The column on show. With 0, a typical one."
    )
    trial = param.String(doc="Where the sliders are, as a model string. Empty at the fit.")
    first_class = param.Integer(default=1, bounds=_CLASSES)
    second_class = param.Integer(default=2, bounds=_CLASSES)
    mode = param.Selector(
        objects={"Slice at the sliders’ weights": "slice", "Profile over the two weights": "profile"}
    )
    findings = param.ClassSelector(class_=Findings, doc="The fit on show, and what is known about it so far.")
    awaiting = param.Boolean(doc="Whether a link's own fit is still to come, so that nothing is on show yet.")

    question = FIT.question
    symbols = SYMBOLS
    lessons = LESSONS
    linked = (*_FITTED, "tab", *_LOOKED_AT, "mode")

    def __init__(self, source: Any = None, tree: Any = None, **settings: Any) -> None:
        self._source, self._tree = source, tree
        self._alignment: Any = None
        super().__init__(**settings)

    @property
    def fit(self) -> Fit:
        """The fit on show."""
        return self.findings.fit

    @staticmethod
    @cache
    def opening() -> Findings:
        """Computed once for the process. Nothing in it can be changed, so visitors may all look at it."""
        return finish(findings_steps(finish(_OPENING.steps())))

    @classmethod
    def warm_up(cls) -> None:
        alignment, tree = ratescape.example("primates")
        ratescape.fit(*ratescape.example("16s-200"), "K80{1.5}+R2", "fixed")  # enough patterns to be grouped
        ratescape.fit(alignment, None, "HKY+FO+I+G4")
        view = cls(ratescape.scan(alignment, tree, max_classes=2))
        for view.tab in TABS:
            view.mode = "profile"
        report_html(cls().findings)

    def build(self) -> Any:
        self.stale = StaleMarker(self, (*_FITTED, "files_received"), "Fit")
        self.progress = TracedProgress(self.session, self._fitted, self._stop_awaiting)
        self.follow_up: JobProgress[Findings] = JobProgress(self.session, self._found, self._finding)
        self._arrive: tuple[Callable[[Fit], None], bool]
        self._python = _OPENING.python()
        self.files: FilePanel | None = None
        self._about_data = stack()
        self._open()
        self.results = Results(self)
        self.param.watch(self._show_data, ["data", "files_received"])
        self.param.watch(self._choose_model, "chosen")
        self._show_data()
        options = [toggle(self.param.branch_lengths), field(self.param.min_bases), field(self.param.seed)]
        launch = button(
            "Fit",
            partial(self.launch, afresh=True),
            variant="contained",
            sizing_mode="stretch_width",
            margin=(8, 0),
        )
        controls = [
            group("Data", select(self.param.data), self._about_data),
            group("Model", *ModelEditor(self).controls, launch),
            group("Options", *options),
        ]
        status = stack(self.progress, self.stale)
        return workbench(controls, status, self.results.layout, self.follow_up)

    def _open(self) -> None:
        """There is always a result: the one given or asked for, and failing that the opening example."""
        source = self._source
        if source is None:
            self.findings = self.opening()
            if self.stale.settings() != self._defaults() and self.data != OWN:
                self.awaiting = True
                self.launch()
            if not self.progress.running:
                self._stop_awaiting()
        elif isinstance(source, Fit | Scan):
            self._adopt(as_fit(source))
        else:
            self._alignment, self.data = source, OWN
            request = self._request()
            self._launched(request, self.stale.settings(), finish(request.steps()))

    def _defaults(self) -> dict[str, object]:
        return {name: type(self).param[name].default for name in self.stale.settings()}

    def _stop_awaiting(self) -> None:
        self.awaiting = False
        if self.findings is self.opening():
            self.stale.fresh(self._defaults())

    def _request(self) -> Request:
        own_tree = self.data == OWN and self._tree is not None
        options = {name: getattr(self, name) for name in _OPTIONS + _TREE_OPTIONS * own_tree}
        changed = {name: value for name, value in options.items() if value != self.param[name].default}
        example, classes = None if self.data == OWN else self.data, self.max_classes if self.scan else None
        return Request(example, self._alignment, self._tree, self.model, classes, changed)

    def launch(self, *, afresh: bool = False) -> None:
        """Fit with the present settings. Only `afresh` forgets the site and sliders, which a link may set."""
        request = self._request()
        self._arrive = partial(self._launched, request, self.stale.settings()), afresh
        self.progress.start(request.steps)

    def compare(self) -> None:
        """Scan under the substitution model of the fit on show."""
        self.param.update(model=str(replace(self.fit.spec, rates=RateSpec())), scan=True)
        self.launch(afresh=True)

    def receive(self, role: str, upload: Upload | None) -> None:
        """Take the "alignment", the "tree" (None removes it), or a "saved" fit, which opens at once."""
        if role == "saved" and upload:
            self._arrive = self._adopt, True
            self.progress.start(partial(load_steps, upload))
            return
        if not self.progress.running:
            self.progress.notice.clear()
        if role == "alignment":
            self._alignment = upload
        else:
            self._tree = upload
        self.param.update(data=OWN, files_received=self.files_received + 1)

    def _fitted(self, fit: Fit) -> None:
        arrive, afresh = self._arrive
        with param.parameterized.batch_call_watchers(self):
            if afresh:
                self.param.update({name: self.param[name].default for name in _LOOKED_AT})
            arrive(fit)

    def _launched(self, request: Request, settings: dict[str, object], fit: Fit) -> None:
        cancelled = self.progress.job is not None and self.progress.job.status == "cancelled"
        self._python = saved_python(scan=request.max_classes is not None) if cancelled else request.python()
        self.stale.fresh(settings)
        self._show(fit)

    def _adopt(self, fit: Fit) -> None:
        """Show a finished fit, and set the controls so that Fit would repeat it."""
        self._alignment, self._tree = fit.inputs.alignment, fit.inputs.tree
        self._python = saved_python(scan=fit.scan is not None)
        spec = replace(fit.spec, rates=RateSpec()) if fit.scan else fit.spec
        settings = {"model": str(spec), "scan": fit.scan is not None, **vars(fit.inputs.settings)}
        settings["chosen"] = fit.name if fit.scan and fit.name != fit.scan.chosen else ""
        self.param.update(data=OWN, tree_index=0, files_received=self.files_received + 1, **settings)
        self.stale.fresh()
        self._show(fit)

    def _choose_model(self, _event: object) -> None:
        if self.fit.scan and (wanted := self.chosen or self.fit.scan.chosen) != self.fit.name:
            self._show(_of_scan(self.fit, wanted))

    def _show(self, fit: Fit) -> None:
        fit = _of_scan(fit, self.chosen)
        self.findings = Findings(fit)
        self.follow_up.start(partial(findings_steps, fit))

    def _finding(self, job: Job[Findings]) -> None:
        if job.step and job.step.result:
            self._found(job.step.result())

    def _found(self, findings: Findings) -> None:
        if findings is not self.findings:
            self.findings = findings

    def _show_data(self, *_events: object) -> None:
        if self.data == OWN:
            self.files = self.files or FilePanel(self)
            self.files.show(self._alignment, self._tree)
            self._about_data.objects = [self.files.layout]
        else:
            self._about_data.objects = [html(words.example_credit(EXAMPLES[self.data]))]

    def python(self) -> str:
        if self.awaiting:
            return f"import ratescape\n\n{self._request().python()}\n"
        pick = f"fit = scan[{self.fit.name!r}]\n" if self.fit.scan else ""
        return (
            "import ratescape\nfrom ratescape_explorer.plots import fit as plots\n\n"
            f"{self._python}\n{pick}\n{self.results.open_tab.python(self.findings)}\n"
        )

    def shown(self) -> Mapping[str, Any]:
        values = {f"fit.{name}": getattr(self.fit, name) for name in ("log_likelihood", "rates", "weights")}
        return values | self.results.open_tab.shown(self.findings)

    def downloads(self) -> Downloads:
        complete = self.findings if self.findings.ceiling else self.fit
        return {} if self.awaiting else {"report.html": partial(report_html, complete), **exports(self.fit)}


def _of_scan(fit: Fit, name: str) -> Fit:
    """The model with this name in the scan that `fit` came from. Failing that, `fit` itself."""
    others = fit.scan.fits if fit.scan and name != fit.name else []
    return next((replace(other, scan=fit.scan) for other in others if other.name == name), fit)
