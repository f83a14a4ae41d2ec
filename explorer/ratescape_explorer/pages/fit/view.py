"""Fit an example or the visitor's own data, and look into the result."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import param

import ratescape
from ratescape.analysis.comparison import Scan
from ratescape.analysis.diagnostics import Diagnostics, diagnostics_steps
from ratescape.analysis.exports import exports
from ratescape.analysis.options import Options
from ratescape.analysis.result import Fit, as_fit
from ratescape.analysis.running import DEFAULT_MAX_CLASSES
from ratescape.data.examples import EXAMPLES
from ratescape.data.sources import Upload
from ratescape.runtime import limits
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import finish
from ratescape_explorer.pages import FIT
from ratescape_explorer.pages.fit.files import FilePanel, OwnFiles
from ratescape_explorer.pages.fit.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.fit.model_editor import ModelEditor
from ratescape_explorer.pages.fit.request import Answer, Request, answer_steps, load_steps
from ratescape_explorer.pages.fit.results import TABS, Results
from ratescape_explorer.pages.fit.trace import TracedProgress, WatchedProgress
from ratescape_explorer.report import report_html
from ratescape_explorer.shell.controls import button, field, select, toggle
from ratescape_explorer.shell.jobs import Job
from ratescape_explorer.shell.layout import group, stack, workbench
from ratescape_explorer.shell.links import to_query
from ratescape_explorer.shell.notice import StaleMarker
from ratescape_explorer.shell.progress import JobProgress
from ratescape_explorer.shell.share import Downloads
from ratescape_explorer.shell.text import html
from ratescape_explorer.shell.view import View
from ratescape_explorer.words import fit as words

OWN = "own"
_OPENING = Request("primates", None, None, "GTR+F+R3", None, {})
_OPTIONS = tuple(Options().of_fitting())
_TREE_OPTIONS = tuple(name for name in vars(Options()) if name not in _OPTIONS)
_FITTED = ("data", "model", "scan", "max_classes", *_OPTIONS, *_TREE_OPTIONS)
# What is looked at belongs to one result, and the sliders to one model of it.
_SLIDERS = ("trial", "first_class", "second_class")
_LOOKED_AT = ("chosen", "site", *_SLIDERS)
_CLASSES = 1, limits.CLASSES.value
_TREE_REMOVED = (
    "The tree belonged to the previous alignment, and has been removed. Choose one for this alignment, or "
    "one will be built."
)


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
    own = param.ClassSelector(class_=OwnFiles, default=OwnFiles(), instantiate=False)
    request = param.ClassSelector(class_=Request, doc="What Fit would ask for now.")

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
    diagnostics = param.ClassSelector(
        class_=Diagnostics, doc="The fit on show, if any, and what is known of it so far."
    )

    question = FIT.question
    symbols = SYMBOLS
    lessons = LESSONS
    linked = (*_FITTED, "tab", *_LOOKED_AT, "mode")

    def __init__(self, source: Any = None, tree: Any = None, **settings: Any) -> None:
        self._given = as_fit(source) if isinstance(source, Fit | Scan) else None
        super().__init__(own=OwnFiles(None if self._given else source, tree), **settings)

    @property
    def fit(self) -> Fit:
        """The fit on show."""
        if self.diagnostics is None:
            raise InputError("There is no fit yet.")
        return self.diagnostics.fit

    @staticmethod
    @cache
    def opening() -> Diagnostics:
        """Computed once for the process. Nothing in it can be changed, so visitors may all look at it."""
        return finish(diagnostics_steps(finish(_OPENING.steps())))

    @classmethod
    def warm_up(cls) -> None:
        alignment, tree = ratescape.example("primates")
        ratescape.fit(*ratescape.example("16s-200"), "K80{1.5}+R2", "fixed")  # enough patterns to be grouped
        ratescape.fit(alignment, None, "HKY+FO+I+G4")
        view = cls(ratescape.scan(alignment, tree, max_classes=2))
        for view.tab in TABS:
            view.mode = "profile"
        report_html(cls().diagnostics)

    def build(self) -> Any:
        self.answer: Answer | None = None
        self._asked: Request | None = None
        self._used_tree: Any = None
        self._update_request()
        self.param.watch(self._update_request, [*_FITTED, "own"])
        self.stale = StaleMarker(self, ("request",), "Fit")
        self.progress = TracedProgress(self.session, self._show, self._fill_empty_page)
        self.opener: JobProgress[Fit] = JobProgress(self.session, self._opened)
        self.follow_up = WatchedProgress(self.session, self._found, self._finding, self._offer_to_resume)
        self._resume = button("Resume the intervals and ceiling", self.resume, align="start", visible=False)
        self._prompt = html("<p>Choose an alignment, then press <b>Fit</b>.</p>", visible=False)
        self.files: FilePanel | None = None
        self._about_data = stack()
        self._open()
        self.results = Results(self)
        self.param.watch(self._show_data, ["data", "own"])
        self.param.watch(self._choose_model, "chosen")
        self._show_data()
        options = [toggle(self.param.branch_lengths), field(self.param.min_bases), field(self.param.seed)]
        launch = button("Fit", self.launch, variant="contained", sizing_mode="stretch_width", margin=(8, 0))
        controls = [
            group("Data", select(self.param.data), self._about_data),
            group("Model", *ModelEditor(self).controls, launch),
            group("Options", *options),
        ]
        status = stack(self.opener, self.progress, self.stale, self._prompt)
        return workbench(controls, status, self.results.layout, stack(self.follow_up, self._resume))

    def _defaults(self, *names: str) -> dict[str, Any]:
        return {name: type(self).param[name].default for name in names}

    def _update_request(self, *_events: object) -> None:
        files = self.own if self.data == OWN else OwnFiles()
        names = _OPTIONS + _TREE_OPTIONS * (files.tree is not None)
        changed = {
            name: getattr(self, name) for name in names if getattr(self, name) != self.param[name].default
        }
        example, classes = None if self.data == OWN else self.data, self.max_classes if self.scan else None
        self.request = Request(example, files.alignment, files.tree, self.model, classes, changed)

    def _open(self) -> None:
        """Show the result that was given or asked for, on the site and sliders that came with the asking."""
        look = {name: getattr(self, name) for name in _LOOKED_AT}
        if self._given:
            self._adopt(self._given, look)
        elif self.own.alignment is not None:
            self.data = OWN
            self._show(Answer(self.request, Diagnostics(finish(self.request.steps())), look))
        elif self.request == _OPENING:
            self._show(Answer(_OPENING, self.opening(), look))
        elif self.data == OWN:
            self._fill_empty_page()
        else:
            self._ask(look)

    def _fill_empty_page(self) -> None:
        """If a link's fit comes to nothing, the opening example stands in, but never for one's own files."""
        if self.answer is None and self.data != OWN:
            self._show(Answer(_OPENING, self.opening()))
        self._prompt.visible = self.answer is None

    def launch(self) -> None:
        """Fit with the present settings."""
        self._ask({})

    def _ask(self, look: Mapping[str, Any]) -> None:
        self._asked, self._prompt.visible = self.request, False
        self.opener.discard()
        self.progress.start(partial(answer_steps, self.request, look))

    def compare(self) -> None:
        """Scan the data of the fit on show, under its substitution model."""
        assert self.answer is not None
        self._set_controls(
            replace(self.answer.request, model=str(self.fit.spec.substitution), max_classes=self.max_classes)
        )
        self.launch()

    def _set_controls(self, request: Request) -> None:
        self.param.update(
            self._defaults(*_OPTIONS, *_TREE_OPTIONS) | request.options,
            data=request.example or OWN,
            own=self.own if request.example else OwnFiles(request.alignment, request.tree),
            model=request.model,
            scan=request.max_classes is not None,
            max_classes=request.max_classes or self.max_classes,
        )

    def receive(self, role: str, upload: Upload | None) -> None:
        """Take the "alignment", the "tree" (None removes it), or a "saved" fit, which opens at once."""
        if role == "saved" and upload:
            self.opener.start(partial(load_steps, upload))
            return
        self.opener.discard()
        if not self.progress.running:
            self.progress.notice.clear()
        before, own = self.own, replace(self.own, **{role: upload})
        if role == "alignment" and self._is_used(own.tree):
            own = OwnFiles(upload)
            self.opener.notice.show(_TREE_REMOVED, "info")
        tree_has_gone = before.tree is not None and own.tree is not before.tree
        self.param.update(self._defaults(*_TREE_OPTIONS) if tree_has_gone else {}, data=OWN, own=own)

    def _is_used(self, tree: Any) -> bool:
        """Whether a fit has used `tree`. If none has, it may have been uploaded ahead of its alignment."""
        under_way = self._asked.tree if self._asked and self.progress.running else None
        return tree is not None and (tree is self._used_tree or tree is under_way)

    def _opened(self, fit: Fit) -> None:
        """Only now that the file has proved to be a fit does it displace one that is under way."""
        if self.progress.running:
            self.opener.notice.show("The saved fit has replaced the one that was under way.", "info")
        self.progress.discard()
        self._adopt(fit, {})

    def _adopt(self, fit: Fit, look: Mapping[str, Any]) -> None:
        """Show a fit made elsewhere, and set the controls so that Fit would repeat it."""
        inputs = fit.inputs
        model, classes = (str(fit.spec.substitution), fit.scan.max_classes) if fit.scan else (fit.model, None)
        self._set_controls(
            Request(None, inputs.alignment, inputs.tree, model, classes, inputs.options.of_fitting())
        )
        self._show(Answer(self.request, Diagnostics(fit), {**look, "chosen": fit.name}, repeat=False))

    def _show(self, answer: Answer) -> None:
        """Every result arrives here, and nothing that was looked at in the last one outlives it."""
        self.answer, self._prompt.visible = answer, False
        if answer.request.tree is not None:
            self._used_tree = answer.request.tree
        self.stale.fresh({"request": answer.request})
        self._look_at(answer.diagnostics, self._defaults(*_LOOKED_AT) | dict(answer.look))

    def _choose_model(self, _event: object) -> None:
        scan = self.diagnostics and self.fit.scan
        if scan and (wanted := self.chosen or scan.chosen) != self.fit.name:
            self._look_at(self.diagnostics, self._defaults(*_SLIDERS) | {"chosen": wanted})

    def _look_at(self, found: Diagnostics, look: dict[str, Any]) -> None:
        scan, name = found.fit.scan, look["chosen"]
        if scan and name in scan and scan[name].name != found.fit.name:
            found = Diagnostics(scan[name].within(scan))
        chosen = found.fit.name if scan and found.fit.name != scan.chosen else ""
        self.param.update(look, chosen=chosen, diagnostics=found)
        self.resume()

    def resume(self) -> None:
        """Work out the intervals and ceiling of the fit on show, or what Cancel left of them."""
        self._resume.visible = False
        if self.diagnostics.complete:
            self.follow_up.discard()
        else:
            self.follow_up.start(partial(diagnostics_steps, self.diagnostics))

    def _offer_to_resume(self) -> None:
        self._resume.visible = not self.diagnostics.complete

    def _finding(self, job: Job[Diagnostics]) -> None:
        if job.step and job.step.result:
            self._found(job.step.result())

    def _found(self, diagnostics: Diagnostics) -> None:
        if diagnostics is not self.diagnostics:
            self.diagnostics = diagnostics

    def _show_data(self, *_events: object) -> None:
        if self.data == OWN:
            self.files = self.files or FilePanel(self)
            self.files.show(self.own)
            self._about_data.objects = [self.files.layout]
        else:
            self._about_data.objects = [html(words.example_credit(EXAMPLES[self.data]))]

    def query(self) -> str:
        """A link holds no tree, so no options for one. Nor does it hold the sliders of a stale result."""
        left_out = _TREE_OPTIONS + _LOOKED_AT * bool(self.stale.text)
        return to_query(self, [name for name in self.linked if name not in left_out])

    def python(self) -> str:
        if self.answer is None:
            return f"import ratescape\n\n{self.request.python()}\n"
        pick = f"fit = scan[{self.fit.name!r}]\n" if self.fit.scan else ""
        return (
            "import ratescape\nfrom ratescape_explorer.plots import fit as plots\n\n"
            f"{self.answer.python()}\n{pick}\n{self.results.open_tab.python(self.diagnostics)}\n"
        )

    def shown(self) -> Mapping[str, Any]:
        values = {f"fit.{name}": getattr(self.fit, name) for name in ("log_likelihood", "rates", "weights")}
        return values | self.results.open_tab.shown(self.diagnostics)

    def downloads(self) -> Downloads:
        if self.diagnostics is None:
            return {}
        return {"report.html": partial(report_html, self.diagnostics), **exports(self.fit)}
