"""Linear tests, on a simulated mixture or on any four sequences of an alignment."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from html import escape
from typing import Any

import pandas as pd

from ratescape.data.alignment import Alignment
from ratescape.data.alignment_files import read_alignment
from ratescape.data.examples import EXAMPLES, example
from ratescape.data.sources import Upload
from ratescape.mixtures import Mixture, linear_test
from ratescape.mixtures.linear_tests import LinearTest
from ratescape.mixtures.topologies import QUARTETS, T1
from ratescape.runtime.errors import InputError
from ratescape.runtime.progress import Step
from ratescape.runtime.tables import html_table
from ratescape_explorer.pages.mixtures.part import Part, caption
from ratescape_explorer.pages.mixtures.settings import EVOLVED_UNDER, MixtureSettings
from ratescape_explorer.plots.mixtures import scores_plot
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.shell.controls import Control, select, slider, switch, toggle
from ratescape_explorer.shell.layout import column, group, row, stack, workbench
from ratescape_explorer.shell.picker import FilePicker
from ratescape_explorer.shell.progress import JobProgress
from ratescape_explorer.shell.settings import NO_SCRIPT
from ratescape_explorer.shell.share import Downloads
from ratescape_explorer.shell.text import html

_SHORT, _LONG = 0.1, 0.5
_LAKE = (
    "A site scores only if one pair is all purine and the other all pyrimidine: "
    "above 0 if both pairs are identical or both differ, and below 0 otherwise."
)
_RULES = {
    "JC": "A site scores 0 if the two pairs share a base. Otherwise xx|yy scores +2, xy|zw scores +1, and "
    "xx|yz scores −1.",
    "K80": f"Lake’s invariant. {_LAKE}",
}
_WEIGHTED = f"Lake’s invariant, weighted by the base frequencies of these four sequences. {_LAKE}"

Outcome = tuple[Alignment | None, LinearTest | InputError | None]


class LinearTestsPart(Part):
    key, title = "tests", "Linear tests"

    def build(self) -> Any:
        view = self.view
        self._plot, self._table, self._notes = LivePlot("scores"), html(margin=(8, 0)), html(margin=(8, 0))
        self._listed: Alignment | None = None
        self._refusal: InputError | None = None
        self._drawing = False
        self._taxa = [Control("select", label=f"Taxon {place + 1}", value=place) for place in range(4)]
        for place, widget in enumerate(self._taxa):
            widget.param.watch(partial(self._choose, place), "value")
        self._choosers = stack(*self._taxa)
        self._reading: JobProgress[Alignment | InputError] = JobProgress(view.session, self._use)
        self._upload = FilePicker(self._uploaded, self._use, label="Choose an alignment", margin=(6, 0))
        view.param.watch(self._forget_refusal, "source")
        self._sampling = stack(slider(view.param.sites), slider(view.param.seed))
        self._simulation = stack(
            select(view.param.evolved),
            slider(view.param.internal),
            switch(view.param.infinite),
            self._sampling,
            caption(f"On 12|34. Leaves 1 and 4 have length {_LONG} and the others {_SHORT}, or the reverse."),
        )
        bars = caption("Bars are 95% intervals. A wrong split has mean score 0, whatever the mixture.")
        self._results = row(
            column(self._plot.pane, bars, basis=300), column(self._table, self._notes, basis=420)
        )
        self._follower = self.follow(view.TESTS, self._compute, self._draw)
        data = select(view.param.source), self._simulation, self._upload, self._reading, self._choosers
        controls = [group("Test", toggle(view.param.test)), group("Sequences", *data)]
        return workbench(controls, self.lead, self._results)

    def _uploaded(self, upload: Upload) -> None:
        self._use(None)
        self._reading.start(partial(_reading_steps, upload))

    def _use(self, reading: Alignment | InputError | None) -> None:
        """Even a refused file replaces the last, so that one file's result never passes for another's."""
        self._reading.discard()
        self._refusal = reading if isinstance(reading, InputError) else None
        self.view.alignment = reading if isinstance(reading, Alignment) else None
        if self.view.source == "yours":
            self.view.quartet = (0, 1, 2, 3)
        self._follower.refresh()

    def _forget_refusal(self, _event: object) -> None:
        self._refusal = None
        self._reading.notice.clear()

    def _choose(self, place: int, event: Any) -> None:
        """Choosing a taxon that is already in the quartet swaps the two."""
        if self._listed and not self._drawing:
            rows = _valid_rows(self.view.quartet, self._listed.n_taxa)
            if event.new in rows:
                rows[rows.index(event.new)] = rows[place]
            rows[place] = event.new
            self.view.quartet = tuple(rows)

    def _compute(self, settings: MixtureSettings, _coarse: bool) -> Outcome:
        if settings.source == "simulated":
            mixture = Mixture.from_lengths(EVOLVED_UNDER[settings.evolved], T1, _lengths(settings.internal))
            data = mixture if settings.infinite else mixture.sample(settings.sites, seed=settings.seed)
            return None, linear_test(data, settings.test)
        alignment = self.view.alignment if settings.source == "yours" else _example(settings.source)
        if alignment is None:
            return None, self._refusal
        taxa = [alignment.names[index] for index in _valid_rows(settings.quartet, alignment.n_taxa)]
        try:
            return alignment, linear_test(alignment, settings.test, taxa=taxa)
        except InputError as refusal:  # the visitor still needs the lists, to choose other taxa
            return alignment if alignment.n_taxa >= 4 else None, refusal

    def _draw(self, settings: MixtureSettings, outcome: Outcome) -> None:
        self._settings, (alignment, result) = settings, outcome
        self.result = result if isinstance(result, LinearTest) else None
        self._simulation.visible, self._sampling.visible = (
            settings.source == "simulated",
            not settings.infinite,
        )
        self._upload.visible, self._results.visible = settings.source == "yours", self.result is not None
        self._list_taxa(alignment)
        if result is None:
            self.say(
                "Choose an alignment.", "FASTA, PHYLIP, NEXUS, Clustal or Stockholm, with four or more taxa."
            )
        elif isinstance(result, InputError):
            self.say("The test cannot run.", escape(str(result)))
        else:
            self._report(result)

    def _list_taxa(self, alignment: Alignment | None) -> None:
        self._choosers.visible, self._drawing = alignment is not None, True
        if alignment:
            rows = _valid_rows(self._settings.quartet, alignment.n_taxa)
            for widget, index in zip(self._taxa, rows, strict=True):
                widget.param.update(choices=list(alignment.names), value=index)
        self._listed, self._drawing = alignment, False

    def _report(self, result: LinearTest) -> None:
        source = self._settings.source
        of_file = f" of {escape(self._listed.source)}" if self._listed and source == "yours" else ""
        used = f"It used {result.sites:,.0f} sites{of_file}."
        self.say(escape(result.summary), "These are infinite data." if result.sites == float("inf") else used)
        self._plot.show(scores_plot.sketch(result))
        self._table.object = html_table({**result.columns(), "split": QUARTETS}, ".3g")
        credit = f" Data: {EXAMPLES[source].credit}." if source in EXAMPLES else ""
        self._notes.object = (
            f"<p><b>The score.</b> {_RULES.get(result.model, _WEIGHTED)}</p><br>"
            f"<p><b>It assumes:</b> {result.assumptions}</p><br>"
            '<p class="caption">The p-values are one-sided and approximate; support needs p &lt; 0.05/3. '
            f"Sites with a gap or an ambiguous base in any of the four are left out.{escape(credit)}</p>"
        )

    def python(self) -> str:
        if not self.result:
            return NO_SCRIPT
        settings, taxa = self._settings, f", taxa={list(self.result.taxa)}"
        if self._listed is None:
            model, imports, taxa = EVOLVED_UNDER[settings.evolved], "", ""
            data = f"mixtures.Mixture.from_lengths({model!r}, {T1!r}, {_lengths(settings.internal)})"
            data += (
                "" if settings.infinite else f"\ndata = data.sample({settings.sites}, seed={settings.seed})"
            )
        elif settings.source == "yours":
            imports = "from ratescape.data.alignment_files import read_alignment\n"
            data = f"read_alignment({self._listed.source!r})"
        else:
            imports, data = (
                "from ratescape.data.examples import example\n",
                f"example({settings.source!r})[0]",
            )
        return f"""\
from ratescape import mixtures
{imports}from ratescape_explorer.plots.mixtures import scores_plot

data = {data}
result = mixtures.linear_test(data, {settings.test!r}{taxa})
print(result.summary, "Sites:", result.sites)

scores_plot(result)
"""

    def shown(self) -> Mapping[str, Any]:
        return (
            {"result.scores": self.result.scores, "result.p_values": self.result.p_values}
            if self.result
            else {}
        )

    def downloads(self) -> Downloads:
        return {"linear-test.csv": partial(pd.DataFrame, self.result.columns())} if self.result else {}


@cache
def _example(name: str) -> Alignment:
    return example(name)[0]


def _lengths(internal: float) -> list[list[float]]:
    return [[a, b, b, a, internal] for a, b in ((_LONG, _SHORT), (_SHORT, _LONG))]


def _reading_steps(upload: Upload) -> Iterator[Step[Alignment | InputError]]:
    yield Step("Reading the alignment")
    reading: Alignment | InputError
    try:
        reading = read_alignment(upload)
    except InputError as refusal:
        reading = refusal
    yield Step("Reading the alignment", 1, result=lambda: reading)


def _valid_rows(wanted: Sequence[float], taxa: int) -> list[int]:
    """Four different rows: those wanted that exist, then the first ones."""
    return list(dict.fromkeys(int(index) for index in (*wanted, 0, 1, 2, 3) if 0 <= index < taxa))[:4]
