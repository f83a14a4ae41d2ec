"""The fit page and the report in Chromium."""

import csv
import io
import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

import ratescape
from browsing import (
    bokeh_data,
    click_plot,
    copied_link,
    data_change,
    download,
    move_slider,
    visit,
    watch_for_faults,
)
from input_cases import INPUTS
from ratescape.data.sources import Upload
from ratescape_explorer.shell.picker import CHUNK_BYTES

pytestmark = pytest.mark.browser

HOSTILE = ["</script><img src=x onerror=window.ran=1>", "=SUM(1)<b id=bold>$$x$$</b>", "**c**", "{{7*7}}"]
# The names that the tree's axis shows just now.
TREE_NAMES = """() => {
    const plot = [...Bokeh.index.all_views()].find((view) => view.model.name === "tree")
    const axis = plot && [...plot.renderer_views.values()].find((view) => view.model.formatter?.args?.names)
    const names = axis?.compute_labels(axis.tick_coords.major[1]).items.map((box) => box.text).filter(Boolean)
    return names?.length && names
}"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose_file(page, button, file):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(file)


def upload(page, button, name, content):
    choose_file(page, button, {"name": name, "mimeType": "text/plain", "buffer": content})
    expect(page.get_by_text(name, exact=True)).to_be_visible()


def lead(page):
    return page.locator("p.lead").first


def hover_first_tip(page):
    script = """() => {
        const plot = [...Bokeh.index.all_views()].find((view) => view.model.name === "tree")
        plot.el.scrollIntoView({block: "center"})
        const {distance, row} = plot.model.renderers.at(-1).data_source.data
        const {x_scale, y_scale} = plot.frame
        const box = plot.el.getBoundingClientRect()
        return [box.left + x_scale.compute(distance[0]), box.top + y_scale.compute(row[0])]
    }"""
    page.mouse.move(*page.evaluate(script), steps=3)


def test_1028_taxa_from_launch_to_sliders_sites_and_tree(page):
    visit(page, "/fit")
    expect(lead(page)).to_contain_text("in 12 sequences of 898 sites")
    page.get_by_role("combobox", name="Alignment").select_option(label="16s-1028")
    expect(page.get_by_text("Broad Institute")).to_be_visible()
    move_slider(page, "Classes k")
    expect(page.get_by_role("textbox", name="Model string")).to_have_value("GTR+F+R4")
    press(page, "Fit")
    expect(lead(page)).to_contain_text("Under GTR+F+R4, in 1,028 sequences", timeout=90_000)
    expect(lead(page)).to_contain_text("The log-likelihood is -317385.")
    expect(page.get_by_text("No distribution of rates could gain more than 3,")).to_be_visible(timeout=90_000)

    press(page, "Surface and sliders")
    expect(page.get_by_text("Move a slider")).to_be_visible()
    before = bokeh_data(page, "surface_image", "image")
    with data_change(page, "surface_image"):
        move_slider(page, "Ratio A↔G", 3)
    expect(page.get_by_text("This costs")).to_be_visible()
    for depths in before, bokeh_data(page, "surface_image", "image"):
        assert sum(depth < 3 for depth in depths) > 50

    press(page, "Sites")
    expect(page.get_by_text("Click a dot")).to_be_visible()
    page.wait_for_function("[...Bokeh.index.all_views()].some((view) => view.model.name === 'sites')")
    click_plot(page, 1000, 1, "sites")
    expect(page.get_by_text(re.compile(r"Column (9\d\d|1,0\d\d) has a base"))).to_be_visible()
    assert re.search(r"site=\d+&trial=GTR.*&tab=sites", copied_link(page))

    press(page, "Tree")
    assert 10 < len(page.wait_for_function(TREE_NAMES).json_value()) < 45
    page.mouse.move(700, 500)
    for _ in range(20):
        page.mouse.wheel(0, -200)
    rows = "Bokeh.documents[0].get_model_by_name('tree').y_range"
    page.wait_for_function(f"{rows}.start - {rows}.end < 12.1")
    rows_in_view = page.evaluate(f"Math.floor({rows}.start) - Math.ceil({rows}.end) + 1")
    assert len(set(page.evaluate(TREE_NAMES))) == rows_in_view >= 12


def test_a_scan_shows_its_trace_and_cancel_keeps_the_best_so_far(page, new_page):
    visit(page, "/fit?data=16s-1028&model=GTR%2BF&scan=true&max_classes=20")
    page.wait_for_function("Bokeh.documents[0].get_model_by_name('fit_trace')?.data.y.length > 3")
    other = new_page()
    visit(other, "/fit?model=JC")
    expect(lead(other)).to_contain_text("Under JC, in 12 sequences")
    press(page, "Cancel")
    expect(page.get_by_text("Cancelled. This is the best result so far.")).to_be_visible()
    expect(lead(page)).to_contain_text(re.compile("Unfinished.* in 1,028 sequences"))


def test_an_alignment_alone_is_fitted_downloaded_and_opened_again(page, new_page):
    visit(page, "/fit?model=HKY%2BF%2BR2&data=own")
    # Blank lines make it several chunks long.
    content = (
        (INPUTS / "clean.fasta").read_bytes().replace(b"\n>", b"\n" + b" " * (CHUNK_BYTES // 3) + b"\n>")
    )
    upload(page, "Alignment…", "my gènes.fasta", content)
    press(page, "Fit")
    expect(lead(page)).to_contain_text("in 8 sequences of 120 sites")
    expect(lead(page)).to_contain_text("under a tenth of the mean rate")
    saved, sentence = download(page, "fit.json"), lead(page).inner_text()
    expected = ratescape.fit(INPUTS / "clean.fasta", None, "HKY+F+R2").log_likelihood
    assert ratescape.load(Upload("fit.json", saved)).log_likelihood == pytest.approx(expected, abs=1e-6)

    other = new_page()
    visit(other, "/fit")
    other.get_by_role("combobox", name="Alignment").select_option(label="Your own files")
    choose_file(other, "Saved fit…", {"name": "fit.json", "mimeType": "application/json", "buffer": saved})
    expect(lead(other)).to_have_text(sentence)
    expect(other.get_by_role("textbox", name="Model string")).to_have_value("HKY+F+R2")


def test_refusals_leave_the_last_result(page, tmp_path):
    visit(page, "/fit?data=own&model=JC&branch_lengths=fixed")
    for button, name in ("Alignment…", "gzip.fasta.gz"), ("Tree…", "gzip.nwk.gz"):
        upload(page, button, name, (INPUTS / name).read_bytes())
    press(page, "Fit")
    expect(lead(page)).to_contain_text("-638.674")
    upload(page, "Tree…", "r10.nwk", (INPUTS / "r10.nwk").read_bytes())
    press(page, "Fit")
    expect(page.locator(".notice.error")).to_contain_text("Hulmo")
    expect(lead(page)).to_contain_text("-638.674")
    expect(page.locator(".notice.error")).to_contain_text("with “Keep only the shared taxa”")
    page.get_by_role("switch", name="Keep only the shared taxa").check()
    press(page, "Fit")
    expect(lead(page)).to_contain_text("in 7 sequences")
    upload(page, "Alignment…", "clean.fasta", (INPUTS / "clean.fasta").read_bytes())
    expect(page.get_by_text("r10.nwk", exact=True)).to_have_count(0)

    page.reload()
    expect(page.get_by_text("Choose an alignment, then press Fit.")).to_be_visible()
    expect(page.get_by_text("in 12 sequences")).to_have_count(0)

    with (tmp_path / "huge.fasta").open("wb") as sparse:
        sparse.truncate(10**9)
    choose_file(page, "Alignment…", tmp_path / "huge.fasta")
    expect(page.locator(".notice.error")).to_contain_text("huge.fasta: the upload's size in bytes")


def test_hostile_text_stays_text_on_the_page_and_in_the_report(page, browser, tmp_path):
    def is_harmless(tab):
        assert set(tab.wait_for_function(TREE_NAMES).json_value()) >= set(HOSTILE[1:])
        hover_first_tip(tab)
        expect(tab.locator(".bk-tooltip-row-value").first).to_have_text(HOSTILE[0])
        assert tab.evaluate("window.ran") is None
        expect(tab.locator("#bold, img[src=x]")).to_have_count(0)

    visit(page, f"/fit?data=own&tab=tree&model={quote(HOSTILE[0])}")
    rows = zip(HOSTILE, ["ACGTACGTAAAA", "NNNNNNNNNNNN", "ACGTTCGTAAAC", "ACCTTCGAAAAC"], strict=True)
    nexus = "#NEXUS\nbegin data; dimensions ntax=4 nchar=12; format datatype=dna; matrix\n"
    nexus += "".join(f"'{name}' {row}\n" for name, row in rows) + ";end;"
    newick = "('{}':0.3,'{}':0.1,('{}':0.1,'{}':0.1):0.1);".format(*HOSTILE)
    upload(page, "Alignment…", "<img src=x onerror=window.ran=2>.nex", nexus.encode())
    upload(page, "Tree…", "<b id=bold>.nwk", newick.encode())
    press(page, "Fit")
    expect(page.locator(".notice.error")).to_contain_text(HOSTILE[0])
    page.get_by_role("textbox", name="Model string").fill("JC+R2")
    press(page, "Fit")
    expect(page.get_by_text("No base is observed in")).to_contain_text(HOSTILE[1])
    # The plot moves when the band's sentence arrives, and again when the progress bar goes.
    expect(lead(page)).to_contain_text("under a tenth of the mean rate")
    expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
    is_harmless(page)
    press(page, "Details")
    expect(page.get_by_role("cell", name="<b id=bold>.nwk")).to_be_visible()
    cells = [cell for row in csv.reader(io.StringIO(download(page, "sites.csv").decode())) for cell in row]
    assert len(cells) > 100 and not any(cell.startswith("=") for cell in cells)

    (tmp_path / "report.html").write_bytes(download(page, "report.html"))
    with browser.new_context(offline=True) as context:
        report, requests = context.new_page(), []
        faults = watch_for_faults(report)
        report.on("request", lambda request: requests.append(request.url))
        report.goto((tmp_path / "report.html").as_uri())
        expect(report.locator("h1")).to_contain_text("<img src=x onerror=window.ran=2>.nex")
        expect(report.locator(".bk-Figure")).to_have_count(7)
        is_harmless(report)
        assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [report.url]
        assert not faults
