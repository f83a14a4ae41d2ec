"""Simulate, refit, and see what comes back."""

from collections.abc import Iterator
from typing import Any

import panel as pn
import param

from ratescape.data.newick import to_newick
from ratescape.data.tree_files import parse_newick, read_tree
from ratescape.runtime.progress import Step
from ratescape_explorer.pages import RECOVERY
from ratescape_explorer.pages.recovery import words
from ratescape_explorer.pages.recovery.design import MAX_CELLS, Design
from ratescape_explorer.pages.recovery.lessons import LESSONS, SYMBOLS
from ratescape_explorer.pages.recovery.report import Report, recall, report_steps
from ratescape_explorer.plots.recovery import PARAMETER_LABELS, cloud_plot, error_plot, spread_plot
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.shell.controls import button, control
from ratescape_explorer.shell.layout import column, group, row, stack, workbench
from ratescape_explorer.shell.links import linked_names
from ratescape_explorer.shell.notice import Notice
from ratescape_explorer.shell.part import Downloads, JobPart
from ratescape_explorer.shell.settings import keep_apart
from ratescape_explorer.shell.text import html, note
from ratescape_explorer.shell.view import View

_PLOT_HEIGHT = 400
_DATA = ("taxa", "distance", "sites", "data", "replicates", "sweep_replicates", "seed")
_EM = ("with_em", "starts", "tolerance")
_THESIS = (
    "From Zhao (2013): HKY with κ = 5 and π = (0.4, 0.3, 0.2, 0.1), a pair at t = 0.2, and the truth "
    "γ = (0, 1) with f = 0.2."
)


class StudyPart(JobPart[Design, Report]):
    follows, design, lead_lines = ("experiment",), linked_names(Design), 1

    def build(self) -> pn.Row:
        view = self.view
        self.limit_notice = Notice()
        self._caption, self._tables, self._thesis = html(), html(margin=(10, 0)), html(margin=(4, 0, 14, 0))
        self._surface, self._spread = LivePlot("surface"), LivePlot("spread")
        self._errors = {name: LivePlot(name) for name in ("sites", "taxa")}
        self._cloud_choice = control(view.param.cloud)
        self._replicates = row(
            column(self._cloud_choice, self._surface, self._caption, basis=400),
            column(view.param.spread, self._spread, basis=340),
        )
        self._sweep = row(*(column(plot, basis=340) for plot in self._errors.values()))
        self.results.extend([self.lead, self._thesis, self._replicates, self._sweep, self._tables])
        self._controls = controls = {name: control(view.param[name]) for name in (*_DATA, *_EM)}
        groups = {
            "thesis": group("The thesis’s setting", note(_THESIS)),
            "truth": group("True rates", *view.truth_controls()),
            "all data": group("Data", *(controls[name] for name in _DATA)),
            "em": group("EM", *(controls[name] for name in _EM)),
            "model": group("Known model", *view.model_controls()),
        }
        controls |= groups
        keep_apart(view, "experiment", ["seed", "tolerance"])
        view.param.watch(self._arrange, ["experiment", "taxa", "sites", "data", "with_em"])
        view.param.watch(self._draw_cloud, "cloud")
        view.param.watch(self._draw_spread, "spread")
        self._arrange()
        run = button("Run", self.run, variant="contained", sizing_mode="stretch_width")
        body = view.param.experiment, self.limit_notice, self.progress, self.results
        return workbench([stack(run), *groups.values()], *body)

    def _arrange(self, *_events: object) -> None:
        """Show only the controls that this experiment uses, and keep a tree's alignment affordable."""
        view = self.view
        own, thesis, sweep = (view.experiment == name for name in ("own", "thesis", "sweep"))
        wanted, view.sites = view.sites, view.affordable_sites()
        lowered = (
            f"Using {view.sites:,} sites, not {wanted:,}: on a tree, this page simulates at most "
            f"{MAX_CELLS:,} taxa × sites."
        )
        self.limit_notice.show(lowered if own and view.sites < wanted else "")
        sampled = view.data == "sampled" or view.on_tree
        shown = {
            "thesis": thesis,
            "truth": not thesis,
            "model": not thesis,
            "taxa": own and not view.own_tree,
            "distance": sweep or (own and not view.own_tree),
            "sites": own,
            "data": own and not view.on_tree,
            "replicates": own and sampled,
            "sweep_replicates": sweep,
            "seed": sampled or not own,
            "em": not sweep,
            "with_em": own,
            "starts": own and view.with_em,
            "tolerance": thesis or view.with_em,
        }
        for name, visible in shown.items():
            self._controls[name].visible = visible

    def compute(self, settings: Design, coarse: bool) -> Report | None:
        return recall(settings.plan())

    def steps(self, settings: Design) -> Iterator[Step[Report]]:
        return report_steps(settings.plan())

    def draw(self, settings: Design, report: Report) -> None:
        self.lead.object, self._tables.object = words.lead(report), words.tables(report)
        self._thesis.object = words.thesis(report.comparison) if report.comparison else ""
        self._thesis.visible = report.comparison is not None
        self._replicates.visible, self._sweep.visible = bool(report.surface), not report.surface
        if report.surface:
            self._draw_cloud()
            self._draw_spread()
        else:
            for against, plot in self._errors.items():
                plot.show(error_plot.sketch(report.fits, against))

    def _draw_cloud(self, *_events: object) -> None:
        view, report = self.view, self.result
        if not (report and report.surface):
            return
        study = report.plan.studies[0]
        view.cloud = method = view.cloud if view.cloud in study.methods else study.methods[0]
        offered = enumerate(view.param.cloud.objects)
        self._cloud_choice.hidden = [position for position, name in offered if name not in study.methods]
        self._cloud_choice.visible = len(study.methods) > 1
        chosen = report.fits[report.fits["method"] == method]
        self._surface.show(cloud_plot.sketch(study, chosen, surface=report.surface, height=_PLOT_HEIGHT))
        self._caption.object = words.cloud_caption(study, chosen, report.surface)

    def _draw_spread(self, *_events: object) -> None:
        if self.result and self.result.surface:
            self._spread.show(spread_plot.sketch(self.result.fits, self.view.spread, height=_PLOT_HEIGHT))

    def python(self, settings: Design, report: Report) -> str:
        return report.script

    def shown(self, settings: Design, report: Report) -> dict[str, Any]:
        columns = ("rate1", "rate2", "weight1", "log_likelihood")
        return {f"fits[{name!r}]": report.fits[name] for name in columns}

    def downloads(self, settings: Design, report: Report) -> Downloads:
        files = {
            "fits.csv": lambda: report.fits,
            "estimates.csv": lambda: report.estimates,
            "runs.csv": lambda: report.runs,
        }
        if comparison := report.comparison:
            files["thesis-tables.csv"] = lambda: comparison.cells
        return files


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

    question, symbols, lessons = RECOVERY.question, SYMBOLS, LESSONS
    settings_class, parts = Design, (StudyPart,)

    def __init__(self, *, tree: Any = None, **settings: Any) -> None:
        if tree is not None:
            # Through Newick, so that nodes are numbered, and sites drawn, just as in the script.
            own_tree = parse_newick(to_newick(read_tree(tree)))
            settings = {"own_tree": own_tree, "with_em": False, "sites": 1000, "replicates": 20, **settings}
        super().__init__(**settings)

    @classmethod
    def warm_up(cls) -> None:
        super().warm_up()
        cls(taxa=16, sites=1000, replicates=1, tolerance=1e-3)
