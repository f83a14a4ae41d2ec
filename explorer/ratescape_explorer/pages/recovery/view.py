"""Simulate, refit, and see what comes back."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import param

from ratescape.data.newick import to_newick
from ratescape.data.tree_files import parse_newick, read_tree
from ratescape.runtime.errors import InputError
from ratescape_explorer.pages import RECOVERY
from ratescape_explorer.pages.recovery import words
from ratescape_explorer.pages.recovery.design import MAX_CELLS, Design
from ratescape_explorer.pages.recovery.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.recovery.report import Report, recall, report_steps
from ratescape_explorer.plots.recovery import PARAMETER_LABELS, cloud_plot, error_plot, spread_plot
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.shell.controls import button, field, slider, switch, toggle
from ratescape_explorer.shell.jobs import Job
from ratescape_explorer.shell.layout import column, group, row, stack, workbench
from ratescape_explorer.shell.notice import Notice, StaleMarker
from ratescape_explorer.shell.progress import JobProgress
from ratescape_explorer.shell.settings import NO_SCRIPT, keep_apart
from ratescape_explorer.shell.share import Downloads
from ratescape_explorer.shell.text import html
from ratescape_explorer.shell.view import View

_REDRAW_SECONDS = 1.0
_PLOT_HEIGHT = 400


class RecoveryView(Design, View):
    """Recovery studies with two rate classes. For example: `RecoveryView(taxa=8, sites=1000)`.

    `tree` (a path, or a Biopython or DendroPy tree) simulates on your own tree in place of a random one.
    """

    cloud = param.Selector(
        objects={"Plain EM": "em", "Converged, γ₁ free": "free", "Converged, γ₁ = 0": "pinned"}
    )
    spread = param.Selector(
        default="weight1", objects={label: name for name, label in PARAMETER_LABELS.items()}
    )

    question = RECOVERY.question
    symbols = SYMBOLS
    lessons = LESSONS
    linked = (*Design.DESIGN, "cloud", "spread")

    def __init__(self, *, tree: Any = None, **settings: Any) -> None:
        if tree is not None:
            # Through Newick, so that nodes are numbered, and sites drawn, just as in the script.
            self.own_tree = parse_newick(to_newick(read_tree(tree)))
            settings = {"with_em": False, "sites": 1000, "replicates": 20, **settings}
        super().__init__(**settings)

    @classmethod
    def warm_up(cls) -> None:
        super().warm_up()
        cls(taxa=16, sites=1000, replicates=1, tolerance=1e-3)

    def build(self) -> Any:
        self.report: Report | None = None
        self.progress: JobProgress[Report] = JobProgress(self.session, self._draw, self._stream)
        self.stale = StaleMarker(self, self.DESIGN)
        self.limit_notice = Notice()
        self._launched: dict[str, object] | None = None
        self._drawn_at = 0.0
        self._surface = LivePlot("surface")
        self._lead = html(styles={"min-height": "24px"}, margin=(4, 0))
        self._caption, self._tables, self._thesis = html(), html(margin=(10, 0)), html(margin=(4, 0, 14, 0))
        self._spread, self._errors = LivePlot("spread"), {name: LivePlot(name) for name in ("sites", "taxa")}
        self._cloud_choice = toggle(self.param.cloud)
        self._replicates = row(
            column(self._cloud_choice, self._surface.pane, self._caption, basis=400),
            column(toggle(self.param.spread), self._spread.pane, basis=340),
        )
        self._sweep = row(*(column(plot.pane, basis=340) for plot in self._errors.values()))
        self._replicates.visible = self._sweep.visible = False
        self._results = stack(
            self.stale, self._lead, self._thesis, self._replicates, self._sweep, self._tables
        )
        controls = self._controls()
        keep_apart(self, "experiment", ["seed", "tolerance"])
        self.param.watch(self._arrange, ["experiment", "taxa", "sites", "data", "with_em"])
        self.param.watch(lambda _event: self.run(), "experiment")
        self.param.watch(lambda _event: self._draw_cloud(), "cloud")
        self.param.watch(lambda _event: self._draw_spread(), "spread")
        self._arrange()
        self.run()
        return workbench(
            controls, toggle(self.param.experiment), self.limit_notice, self.progress, self._results
        )

    def _controls(self) -> list[Any]:
        sliders = ("taxa", "distance", "sites", "replicates", "sweep_replicates", "seed", "tolerance")
        parts = self._parts = {name: slider(self.param[name]) for name in sliders}
        parts |= {
            "data": toggle(self.param.data),
            "starts": field(self.param.starts),
            "with_em": switch(self.param.with_em),
        }
        data = ("taxa", "distance", "sites", "data", "replicates", "sweep_replicates", "seed")
        note = (
            "From Zhao (2013): HKY with κ = 5 and π = (0.4, 0.3, 0.2, 0.1), a pair at t = 0.2, and the "
            "truth γ = (0, 1) with f = 0.2."
        )
        parts |= {
            "thesis": group("The thesis’s setting", html(f'<p class="caption">{note}</p>')),
            "truth": group("True rates", *self.truth_controls()),
            "em": group("EM", parts["with_em"], parts["starts"], parts["tolerance"]),
            "model": group("Known model", *self.model_controls()),
        }
        run = button("Run", self.run, variant="contained", sizing_mode="stretch_width")
        data_group = group("Data", *(parts[name] for name in data))
        return [stack(run), parts["thesis"], parts["truth"], data_group, parts["em"], parts["model"]]

    def _arrange(self, *_events: object) -> None:
        """Show only the controls that this experiment uses, and keep a tree's alignment affordable."""
        own, thesis, sweep = (self.experiment == name for name in ("own", "thesis", "sweep"))
        wanted, self.sites = self.sites, self.affordable_sites()
        lowered = (
            f"Using {self.sites:,} sites, not {wanted:,}: on a tree, this page simulates at most "
            f"{MAX_CELLS:,} taxa × sites."
        )
        self.limit_notice.show(lowered if own and self.sites < wanted else "")
        sampled = self.data == "sampled" or self.on_tree
        shown = {
            "thesis": thesis,
            "truth": not thesis,
            "model": not thesis,
            "taxa": own and not self.own_tree,
            "distance": sweep or (own and not self.own_tree),
            "sites": own,
            "data": own and not self.on_tree,
            "replicates": own and sampled,
            "sweep_replicates": sweep,
            "seed": sampled or not own,
            "em": not sweep,
            "with_em": own,
            "starts": own and self.with_em,
            "tolerance": thesis or self.with_em,
        }
        for name, visible in shown.items():
            self._parts[name].visible = visible

    def run(self) -> None:
        """Run the study that the settings describe, unless it is under way."""
        if self.progress.running and self._launched == self.stale.settings():
            return
        # The last study would pass for this one while it waits, or if it is refused.
        self.progress.discard()
        self.report, self._results.visible = None, False
        try:
            plan = self.plan()
        except InputError as refusal:
            self.notice.fail(refusal)
            return
        self.notice.clear()
        self._launched, self._drawn_at = self.stale.settings(), 0.0
        if known := recall(plan):
            self._draw(known)
        else:
            self.progress.start(partial(report_steps, plan))

    def _stream(self, job: Job[Report]) -> None:
        due = time.monotonic() - self._drawn_at > _REDRAW_SECONDS
        if due and not job.ended and job.step and job.step.result:
            self._draw(job.step.result())

    def _draw(self, report: Report) -> None:
        self.report, self._results.visible = report, True
        self.stale.fresh(self._launched)
        self._lead.object, self._tables.object = words.lead(report), words.tables(report)
        self._thesis.object = words.thesis(report.comparison) if report.comparison else ""
        self._thesis.visible = report.comparison is not None
        self._replicates.visible, self._sweep.visible = bool(report.surface), not report.surface
        if report.surface:
            self._draw_cloud()
            self._draw_spread()
        else:
            for against, plot in self._errors.items():
                plot.show(error_plot.sketch(report.fits, against))
        self._drawn_at = time.monotonic()

    def _draw_cloud(self) -> None:
        if not (self.report and self.report.surface):
            return
        study, fits, surface = self.report.plan.studies[0], self.report.fits, self.report.surface
        method = self.cloud if self.cloud in study.methods else study.methods[0]
        self.cloud = method
        offered = enumerate(self.param.cloud.objects)
        self._cloud_choice.hidden = [position for position, name in offered if name not in study.methods]
        self._cloud_choice.visible = len(study.methods) > 1
        chosen = fits[fits["method"] == method]
        self._surface.show(cloud_plot.sketch(study, chosen, surface=surface, height=_PLOT_HEIGHT))
        self._caption.object = words.cloud_caption(study, chosen, surface)

    def _draw_spread(self) -> None:
        if self.report and self.report.surface:
            sketch = spread_plot.sketch(self.report.fits, self.spread, height=_PLOT_HEIGHT)
            self._spread.show(sketch)

    def python(self) -> str:
        return self.report.script if self.report else NO_SCRIPT

    def shown(self) -> Mapping[str, Any]:
        columns = ("rate1", "rate2", "weight1", "log_likelihood")
        return {f"fits[{name!r}]": self.report.fits[name] for name in columns} if self.report else {}

    def downloads(self) -> Downloads:
        report = self.report
        if report is None:
            return {}
        files = {
            "fits.csv": lambda: report.fits,
            "estimates.csv": lambda: report.estimates,
            "runs.csv": lambda: report.runs,
        }
        if comparison := report.comparison:
            files["thesis-tables.csv"] = lambda: comparison.cells
        return files
