"""The one routine for HTML tables."""

from markupsafe import Markup

from ratescape.runtime.tables import Cell, from_rows, html_table


def test_text_stays_text_everywhere_and_markup_stays_markup():
    text = '"><i>'
    columns = {text: [text], "b": [Cell(text, text, text)], "c": [Markup("<b>bold</b>")]}
    table = html_table(columns, css_class=text, caption=text, row_titles=True)
    assert table.count("&#34;&gt;&lt;i&gt;") == 7 and "<i>" not in table
    assert (table + "<p>").endswith("<td><b>bold</b></td></tr></tbody></table></div><p>")


def test_titles_may_repeat_or_be_blank():
    table = html_table(from_rows(["", "x", "x"], [("a", 0.5, float("nan"))]), {"x": ".0%"}, row_titles=True)
    assert "<tr><th></th><th>x</th><th>x</th></tr>" in table
    assert "<tr><th>a</th><td>50%</td><td></td></tr>" in table
    assert "<thead>" not in html_table(from_rows(["", ""], [("a", "b")]))
