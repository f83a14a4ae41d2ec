"""Linear tests, on a simulated mixture or on any four sequences of an alignment."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from html import escape
from typing import Any, NamedTuple

import panel as pn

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
from ratescape_explorer.pages.mixtures.settings import EVOLVED_UNDER, MixtureSettings as Settings
from ratescape_explorer.plots.mixtures import scores_plot
from ratescape_explorer.plots.sketch import LivePlot
from ratescape_explorer.shell.controls import Control, select
from ratescape_explorer.shell.layout import column, group, row, stack, workbench
from ratescape_explorer.shell.part import NO_SCRIPT, Downloads, Part
from ratescape_explorer.shell.picker import FilePicker
from ratescape_explorer.shell.progress import JobProgress
from ratescape_explorer.shell.text import html, note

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


class Tested(NamedTuple):
    """There is no alignment for a simulated mixture, and no test until one has been uploaded."""

    alignment: Alignment | None
    test: LinearTest | InputError | None


class LinearTestsPart(Part[Settings, Tested]):
    key, title = "tests", "Linear tests"

    def build(self) -> pn.Row:
        view = self.view
        self._plot, self._table, self._notes = LivePlot("scores"), html(margin=(8, 0)), html(margin=(8, 0))
        self._taxa = [
            Control("select", partial(self._choose, place), label=f"Taxon {place + 1}", value=place)
            for place in range(4)
        ]
        self._choosers = stack(*self._taxa)
        self._reading: JobProgress[Alignment | InputError] = JobProgress(view.session, self._use)
        self._upload = FilePicker(self._uploaded, self._use, label="Choose an alignment", margin=(6, 0))
        view.param.watch(self._forget_refusal, "source")
        self._sampling = stack(view.param.sites, view.param.seed)
        self._simulation = stack(
            select(view.param.evolved),
            view.param.internal,
            view.param.infinite,
            self._sampling,
            note(f"On 12|34. Leaves 1 and 4 have length {_LONG} and the others {_SHORT}, or the reverse."),
        )
        bars = note("Bars are 95% intervals. A wrong split has mean score 0, whatever the mixture.")
        self._results = row(column(self._plot, bars, basis=300), column(self._table, self._notes, basis=420))
        data = select(view.param.source), self._simulation, self._upload, self._reading, self._choosers
        controls = [group("Test", view.param.test), group("Sequences", *data)]
        return workbench(controls, self.lead, self._results)

    def _uploaded(self, upload: Upload) -> None:
        self._use(None)
        self._reading.start(partial(_reading_steps, upload))

    def _use(self, reading: Alignment | InputError | None) -> None:
        """Even a refused file replaces the last, so that one file's result never passes for another's."""
        self._reading.discard()
        quartet = (0, 1, 2, 3) if self.view.source == "yours" else self.view.quartet
        self.view.param.update(upload=reading, quartet=quartet)

    def _forget_refusal(self, _event: object) -> None:
        self._reading.notice.clear()
        if isinstance(self.view.upload, InputError):
            self.view.upload = None

    def _choose(self, place: int, chosen: int) -> None:
        """Choosing a taxon that is already in the quartet swaps the two."""
        rows = _valid_rows(self.view.quartet, len(self._taxa[place].choices))
        if chosen in rows:
            rows[rows.index(chosen)] = rows[place]
        rows[place] = chosen
        self.view.quartet = tuple(rows)

    def compute(self, settings: Settings, coarse: bool) -> Tested:
        if settings.source == "simulated":
            mixture = Mixture.from_lengths(EVOLVED_UNDER[settings.evolved], T1, _lengths(settings.internal))
            data = mixture if settings.infinite else mixture.sample(settings.sites, seed=settings.seed)
            return Tested(None, linear_test(data, settings.test))
        alignment = settings.upload if settings.source == "yours" else _example(settings.source)
        if not isinstance(alignment, Alignment):
            return Tested(None, alignment)
        taxa = [alignment.names[index] for index in _valid_rows(settings.quartet, alignment.n_taxa)]
        try:
            return Tested(alignment, linear_test(alignment, settings.test, taxa=taxa))
        except InputError as refusal:  # the visitor still needs the lists, to choose other taxa
            return Tested(alignment if alignment.n_taxa >= 4 else None, refusal)

    def draw(self, settings: Settings, tested: Tested) -> None:
        alignment, result = tested
        self._simulation.visible = settings.source == "simulated"
        self._sampling.visible = not settings.infinite
        self._upload.visible = settings.source == "yours"
        self._results.visible = isinstance(result, LinearTest)
        self._choosers.visible = alignment is not None
        if alignment:
            rows = _valid_rows(settings.quartet, alignment.n_taxa)
            for widget, index in zip(self._taxa, rows, strict=True):
                widget.param.update(choices=list(alignment.names), value=index)
        if result is None:
            self.say(
                "Choose an alignment.", "FASTA, PHYLIP, NEXUS, Clustal or Stockholm, with four or more taxa."
            )
        elif isinstance(result, InputError):
            self.say("The test cannot run.", escape(str(result)))
        else:
            self._report(settings.source, alignment, result)

    def _report(self, source: str, alignment: Alignment | None, result: LinearTest) -> None:
        of_file = f" of {escape(alignment.source)}" if alignment and source == "yours" else ""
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

    def python(self, settings: Settings, tested: Tested) -> str:
        if not isinstance(tested.test, LinearTest):
            return NO_SCRIPT
        taxa = f", taxa={list(tested.test.taxa)}"
        if tested.alignment is None:
            model, imports, taxa = EVOLVED_UNDER[settings.evolved], "", ""
            data = f"mixtures.Mixture.from_lengths({model!r}, {T1!r}, {_lengths(settings.internal)})"
            if not settings.infinite:
                data += f"\ndata = data.sample({settings.sites}, seed={settings.seed})"
        elif settings.source == "yours":
            imports = "from ratescape.data.alignment_files import read_alignment\n"
            data = f"read_alignment({tested.alignment.source!r})"
        else:
            imports = "from ratescape.data.examples import example\n"
            data = f"example({settings.source!r})[0]"
        return f"""\
from ratescape import mixtures
{imports}from ratescape_explorer.plots.mixtures import scores_plot

data = {data}
result = mixtures.linear_test(data, {settings.test!r}{taxa})
print(result.summary, "Sites:", result.sites)

scores_plot(result)
"""

    def shown(self, settings: Settings, tested: Tested) -> dict[str, Any]:
        assert isinstance(tested.test, LinearTest)
        return {"result.scores": tested.test.scores, "result.p_values": tested.test.p_values}

    def downloads(self, settings: Settings, tested: Tested) -> Downloads:
        return {"linear-test.csv": tested.test.table} if isinstance(tested.test, LinearTest) else {}


@cache
def _example(name: str) -> Alignment:
    return example(name)[0]


def _lengths(internal: float) -> list[list[float]]:
    return [[a, b, b, a, internal] for a, b in ((_LONG, _SHORT), (_SHORT, _LONG))]


def _reading_steps(upload: Upload) -> Iterator[Step[Alignment | InputError]]:
    yield Step("Reading the alignment")
    try:
        yield Step.holding(read_alignment(upload), "Done")
    except InputError as refusal:
        yield Step.holding(refusal, "Done")


def _valid_rows(wanted: Sequence[float], taxa: int) -> list[int]:
    """Four different rows: those wanted that exist, then the first ones."""
    return list(dict.fromkeys(int(index) for index in (*wanted, 0, 1, 2, 3) if 0 <= index < taxa))[:4]
