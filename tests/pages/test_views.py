"""What every view promises. A page added to the list is tested here without further ado."""

import numpy as np
import param
import pytest

from ratescape_explorer.pages import FIT, LESSON_PAGES, MIXTURES, RECOVERY
from ratescape_explorer.shell.share import file_bytes

every_page = pytest.mark.parametrize("entry", LESSON_PAGES, ids=lambda entry: entry.slug)


def link_of(view):
    from urllib.parse import parse_qsl

    return dict(parse_qsl(view.query(), keep_blank_values=True))


def assert_snippet_agrees(view):
    variables = {}
    exec(view.python(), variables)
    assert view.shown()
    for expression, shown in view.shown().items():
        computed = eval(expression, variables)
        if np.asarray(shown).dtype.kind in "fiu":
            np.testing.assert_allclose(computed, shown, rtol=1e-9, atol=1e-12, err_msg=expression)
        else:
            np.testing.assert_array_equal(computed, shown, err_msg=expression)


@every_page
def test_opens_with_downloads_and_a_snippet_that_agrees(entry):
    view = entry.view_class()()
    assert view.notice.text == ""
    assert view.query() == ""
    assert view.downloads()
    assert all(file_bytes(content()) for content in view.downloads().values())
    assert_snippet_agrees(view)


@every_page
def test_each_lesson_is_true_and_can_be_shared(entry):
    view = entry.view_class()()
    assert 3 <= len(view.lessons) <= 5
    for lesson in view.lessons:
        view.try_lesson(lesson)
        assert view.notice.text == "", lesson.title
        assert lesson.holds(view.result), lesson.title
        assert_snippet_agrees(view)

    restored = entry.view_class()(link=link_of(view))
    assert restored.link_notice.text == ""
    assert [getattr(restored, name) for name in view.linked] == [getattr(view, name) for name in view.linked]


@every_page
def test_scripts_and_downloads_ignore_settings_that_are_not_yet_drawn(entry):
    def offered():
        files = {name: make for name, make in view.downloads().items() if name.endswith(".csv")}
        return view.python(), {name: file_bytes(make()) for name, make in files.items()}

    view = entry.view_class()()
    before = offered()
    for lesson in view.lessons:
        with param.discard_events(view):
            view.param.update(lesson.settings)
    assert view.query() and offered() == before


@pytest.mark.parametrize(
    ("entry", "name"),
    [(FIT, "own"), (FIT, "elsewhere"), (FIT, "answer"), (RECOVERY, "own_tree"), (MIXTURES, "upload")],
    ids=lambda value: getattr(value, "slug", value),
)
def test_a_link_cannot_set_a_hidden_parameter(entry, name):
    assert "no such setting" in entry.view_class()(link={name: "true"}).link_notice.text


@every_page
def test_visitors_share_no_settings(entry):
    view_class = entry.view_class()
    first, second = view_class(), view_class()
    first.param.update(view_class.lessons[-1].settings)
    assert second.query() == ""
