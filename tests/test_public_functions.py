"""What `help()` shows of each public function, and that its example runs."""

import doctest
import inspect
from dataclasses import fields

import pytest

import ratescape
from ratescape.analysis.options import Options

FUNCTIONS = [name for name in ratescape.__all__ if inspect.isfunction(getattr(ratescape, name))]


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if not name.endswith("_steps")])
def test_help_explains_every_argument_and_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = getattr(ratescape, name)
    text = inspect.getdoc(function)
    listed = text[text.index("Parameters\n") : text.index("Returns\n")]
    for argument in inspect.signature(function).parameters.values():
        assert argument.name in listed and argument.kind != argument.VAR_KEYWORD
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, name, None, 0))
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("name", ["fit", "scan", "batch"])
def test_every_option_is_a_keyword_with_the_same_default(name):
    keywords = inspect.signature(getattr(ratescape, name)).parameters
    assert all(keywords[option.name].default == option.default for option in fields(Options))
