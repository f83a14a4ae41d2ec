"""What `help()` shows of each public function, and that its example runs."""

import doctest
import inspect
from dataclasses import fields

import pytest

import ratescape
from ratescape import identifiability, mixtures, simulation
from ratescape.analysis.options import Options
from ratescape.fitting.em import fit_em

FUNCTIONS = [
    function
    for package in (ratescape, identifiability, mixtures, simulation)
    for name in package.__all__
    if inspect.isroutine(function := getattr(package, name)) and not name.endswith("_steps")
]


@pytest.mark.parametrize("function", [*FUNCTIONS, fit_em], ids=lambda function: function.__name__)
def test_help_explains_every_argument_and_has_an_example_that_runs(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(function)
    listed = text[text.index("Parameters\n") : text.index("Returns\n")]
    for argument in inspect.signature(function).parameters.values():
        assert argument.name in listed and argument.kind != argument.VAR_KEYWORD
        assert argument.annotation is not argument.empty
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, function.__name__, None, 0)
    )
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("name", ["fit", "scan", "batch"])
def test_every_option_is_a_keyword_with_the_same_default(name):
    keywords = inspect.signature(getattr(ratescape, name)).parameters
    assert all(keywords[option.name].default == option.default for option in fields(Options))
