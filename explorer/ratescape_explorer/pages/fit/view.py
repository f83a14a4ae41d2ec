"""Fit an example or the visitor's own data, and look into the result."""

from dataclasses import replace
from functools import partial
from typing import Any

import panel as pn

import ratescape
from ratescape.analysis.comparison import Scan
from ratescape.analysis.diagnostics import Diagnostics, diagnostics_steps
from ratescape.analysis.result import Fit, as_fit
from ratescape.data.examples import EXAMPLES
from ratescape.data.sources import Upload
from ratescape.runtime.progress import finish
from ratescape.site_models import OneRate
from ratescape_explorer.pages import FIT
from ratescape_explorer.pages.fit import settings as fitting
from ratescape_explorer.pages.fit.files import FilePanel
from ratescape_explorer.pages.fit.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.fit.model_editor import ModelEditor
from ratescape_explorer.pages.fit.settings import LOOKED_AT, OWN, TREE_OPTIONS, FitSettings, OwnFiles, Request
from ratescape_explorer.pages.fit.sites_tab import SitesTab
from ratescape_explorer.pages.fit.surface_tab import SurfaceTab
from ratescape_explorer.pages.fit.tabs import DetailsTab, ModelsTab, RatesTab, TreeTab
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.plots.traces import fit_trace_plot
from ratescape_explorer.report import report_html
from ratescape_explorer.shell.controls import button, field, select
from ratescape_explorer.shell.jobs import Job
from ratescape_explorer.shell.layout import group, stack, workbench
from ratescape_explorer.shell.links import to_query
from ratescape_explorer.shell.notice import StaleMarker
from ratescape_explorer.shell.part import Outcome, outcome_steps
from ratescape_explorer.shell.progress import JobProgress
from ratescape_explorer.shell.settings import snapshot
from ratescape_explorer.shell.text import html
from ratescape_explorer.shell.view import View, tab_selector
from ratescape_explorer.words import fit as words

Answer = Outcome[Request, Diagnostics]

_TABS = (RatesTab, ModelsTab, SitesTab, TreeTab, SurfaceTab, DetailsTab)
_TREE_REMOVED = (
    "The tree belonged to the previous alignment, and has been removed. Choose one for this alignment, or "
    "one will be built."
)
_COUNTS_REMOVED = "The constant sites belonged to the previous alignment, and have been cleared."


class FitView(FitSettings, View):
    """`FitView()` opens on an example, and `FitView(result)` on a `Fit` or a `Scan`.

    `FitView("genes.fasta", "genes.nwk", model="HKY+F+R4")` fits your own data first.
    """

    tab = tab_selector(_TABS, "View")

    question, symbols, lessons = FIT.question, SYMBOLS, LESSONS
    settings_class, parts, chooser = FitSettings, _TABS, "tab"

    def __init__(self, source: Any = None, tree: Any = None, **settings: Any) -> None:
        self._given = as_fit(source) if isinstance(source, Fit | Scan) else None
        super().__init__(own=OwnFiles(None if self._given else source, tree), **settings)

    @classmethod
    def warm_up(cls) -> None:
        alignment, tree = ratescape.example("primates")
        ratescape.fit(*ratescape.example("16s-200"), "K80{1.5}+R2", "fixed")  # enough patterns to be grouped
        ratescape.fit(alignment, None, "HKY+FO+I+G4")
        view = cls(ratescape.scan(alignment, tree, max_classes=2))
        for view.tab in cls.param.tab.objects:
            view.mode = "profile"
        report_html(cls().diagnostics)

    def build(self) -> pn.Row:
        self._asked = Request()
        self._used_tree: Any = None
        self.stale = StaleMarker(self, Request.design, "Fit")
        self.progress: JobProgress[Answer] = JobProgress(
            self.session, self._show, self._draw_trace, self._fill_empty_page
        )
        self._trace_plot = LivePlot("trace")
        self._trace = stack(self._trace_plot, visible=False, styles={"flex": "1 1 100%"})
        self.progress.bar.append(self._trace)
        self.opener: JobProgress[Fit] = JobProgress(self.session, self._opened)
        self.follow_up = JobProgress(self.session, self._found, self._finding, self._offer_to_resume)
        self._resume = button("Resume the intervals and ceiling", self.resume, align="start", visible=False)
        self._prompt = html("<p>Choose an alignment, then press <b>Fit</b>.</p>", visible=False)
        self.files: FilePanel | None = None
        self._about_data = stack()
        self._open()
        self.headline = html(margin=(4, 0))
        self.results = stack(self.headline, self.follow_up, self._resume, super().build(), visible=False)
        self.param.watch(self._show_data, ["data", "own"])
        self.param.watch(self._choose_model, "chosen")
        self._show_data()
        run = button("Fit", self.run, variant="contained", sizing_mode="stretch_width", margin=(8, 0))
        controls = [
            group("Data", select(self.param.data), self._about_data),
            group("Model", *ModelEditor(self).controls, run),
            group(
                "Options",
                self.param.branch_lengths,
                select(self.param.ascertainment),
                self.param.constant_sites,
                field(self.param.min_bases),
                field(self.param.seed),
            ),
        ]
        status = stack(self.opener, self.progress, self.stale, self._prompt)
        return workbench(controls, status, self.results)

    def _open(self) -> None:
        """Show the result that was given or asked for, on the site and sliders that came with the asking."""
        if self.own.alignment is not None:
            self.data = OWN
        request = snapshot(self, Request)
        if self._given:
            self._adopt(self._given)
        elif self.own.alignment is not None:
            self._show(Outcome(request, finish(request.steps())))
        elif request.design() == Request().design():
            self._show(Outcome(request, fitting.opening()))
        elif self.data == OWN:
            self._fill_empty_page()
        else:
            self._ask(request)

    def _fill_empty_page(self) -> None:
        """If a link's fit comes to nothing, the opening example stands in, but never for one's own files."""
        if self.answer is None and self.data != OWN:
            self._show(Outcome(Request(), fitting.opening()))
        self._prompt.visible = self.answer is None

    def run(self) -> None:
        """Fit with the present settings."""
        self._ask(snapshot(self, Request, **self.defaults(*LOOKED_AT)))

    def _ask(self, request: Request) -> None:
        self._asked, self._prompt.visible, self._trace.visible = request, False, False
        self.opener.discard()
        self.progress.start(partial(outcome_steps, request, Request.steps))

    def _draw_trace(self, job: Job[Answer]) -> None:
        """The figure is made only once a fit lasts long enough to show it."""
        if job.trace and not job.ended:
            self._trace.visible = True
            self._trace_plot.show(fit_trace_plot.sketch(job.trace.copy()))

    def compare(self) -> None:
        """Scan the data of the fit on show, under its substitution model."""
        asked = self.answer.settings
        names = ["data", *fitting.OPTIONS, *TREE_OPTIONS] + ["own"] * (asked.data == OWN)
        same_data = {name: getattr(asked, name) for name in names}
        self.param.update(same_data, model=str(self.fit.spec.with_rates(OneRate())), scan=True)
        self.run()

    def receive(self, role: str, upload: Upload | None) -> None:
        """Take the "alignment", the "tree" (None removes it), or a "saved" fit, which opens at once."""
        if role == "saved" and upload:
            self.opener.start(partial(fitting.load_steps, upload))
            return
        self.opener.discard()
        if not self.progress.running:
            self.progress.notice.clear()
        before, own = self.own, replace(self.own, **{role: upload})
        removed = []
        if role == "alignment" and self._is_used(own.tree):
            own = OwnFiles(upload)
            removed.append(_TREE_REMOVED)
        if role == "alignment" and self.constant_sites and self.constant_sites in self._counts_used():
            self.constant_sites = ""
            removed.append(_COUNTS_REMOVED)
        if removed:
            self.opener.notice.show(" ".join(removed), "info")
        tree_has_gone = before.tree is not None and own.tree is not before.tree
        self.param.update(self.defaults(*TREE_OPTIONS) if tree_has_gone else {}, data=OWN, own=own)

    def _is_used(self, tree: Any) -> bool:
        """Whether a fit has used `tree`. If none has, it may have been uploaded ahead of its alignment."""
        under_way = self._asked.own_in_use.tree if self.progress.running else None
        return tree is not None and (tree is self._used_tree or tree is under_way)

    def _counts_used(self) -> list[str]:
        """The constant sites of the fit on show, and of one under way."""
        requests = [self._asked] * self.progress.running + ([self.answer.settings] if self.answer else [])
        return [request.constant_sites for request in requests]

    def _opened(self, fit: Fit) -> None:
        """Only now that the file has proved to be a fit does it displace one that is under way."""
        if self.progress.running:
            self.opener.notice.show("The saved fit has replaced the one that was under way.", "info")
        self.progress.discard()
        self._adopt(fit, **self.defaults(*LOOKED_AT))

    def _adopt(self, fit: Fit, **look: Any) -> None:
        """Show a fit made elsewhere, and set the controls so that Fit would repeat it."""
        inputs, scan = fit.inputs, fit.scan
        self.param.update(
            self.defaults(*TREE_OPTIONS) | fitting.controls_for(inputs.options),
            data=OWN,
            own=OwnFiles(inputs.alignment, inputs.tree),
            model=str(fit.spec.with_rates(OneRate())) if scan else fit.model,
            scan=bool(scan),
            max_classes=scan.max_classes if scan else self.max_classes,
        )
        request = snapshot(self, Request, **look | {"chosen": fit.name, "elsewhere": True})
        self._show(Outcome(request, Diagnostics(fit)))

    def _show(self, answer: Answer) -> None:
        """Every result arrives here, and nothing that was looked at in the last one outlives it."""
        request, found = answer
        self._prompt.visible = False
        if request.own_in_use.tree is not None:
            self._used_tree = request.own.tree
        self.stale.fresh(request)
        self._look_at(found, {"answer": answer, **{name: getattr(request, name) for name in LOOKED_AT}})

    def _choose_model(self, _event: object) -> None:
        scan = self.diagnostics and self.fit.scan
        if scan and (wanted := self.chosen or scan.chosen) != self.fit.name:
            self._look_at(self.diagnostics, self.defaults(*fitting.SLIDERS) | {"chosen": wanted})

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
        left_out = TREE_OPTIONS + LOOKED_AT * bool(self.stale.text)
        return to_query(self, [name for name in self.linked if name not in left_out])

    @property
    def result(self) -> Diagnostics | None:
        return self.diagnostics

    def python(self) -> str:
        if not (outcome := self.on_show.outcome):
            return f"import ratescape\n\n{self.script()}\n"
        fit, (request, first_found) = outcome.settings.fit, outcome.settings.answer
        pick = f"fit = scan[{fit.name!r}]\n" if fit.scan else ""
        return (
            "import ratescape\nfrom ratescape_explorer.plots import fit as plots\n\n"
            f"{request.script(finished=first_found.fit.finished)}\n{pick}\n{self.on_show.python(*outcome)}\n"
        )

    def shown(self) -> dict[str, Any]:
        values = {f"fit.{name}": getattr(self.fit, name) for name in ("log_likelihood", "rates", "weights")}
        return values | super().shown()
