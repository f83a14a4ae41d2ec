import pytest
from hypothesis import given, settings, strategies as st

from ratescape import InputError
from ratescape.fitting.model_strings import ModelSpec, parse_model, substitution_model
from ratescape.models.dna import DNA_MODELS
from ratescape.models.substitution import EQUAL_FREQS
from ratescape.models.substitution_spec import SubstitutionSpec
from ratescape.site_models import ContinuousGamma, FreeRate, Gamma, MedianGamma, OneRate

quick = settings(derandomize=True, deadline=None, max_examples=300)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("jc69", "JC"),
        (" K2P { 1.5 } + r4 ", "K80{1.5}+R4"),
        ("hky85+g", "HKY+F+G4"),
        ("TrN{2,3}+FO+I", "TN93{2,3}+FO+I"),
        ("GTR+R3+I+F", "GTR+F+I+R3"),
        ("GTR{2/4/2/2/8/2}+FE+G8a", "GTR{1,2,1,1,4}+FQ+GM8"),
        ("GTR+FC+IU{0.2}+G4m", "GTR+F+I{0.2}+G4"),
        ("JC+R{0.5,1e+1,0.5,?}", "JC+R2{0.5,10,0.5,?}"),
        ("F84+GC{0.5}", "F84+F+GC{0.5}"),
    ],
)
def test_spellings(typed, meant):
    assert str(parse_model(typed)) == meant


def test_free_rates_are_weight_then_rate():
    rates = parse_model("JC+R2{0.3,0.1,0.7,2}").rates
    assert (rates.weights, rates.rates) == ((0.3, 0.7), (0.1, 2.0))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("WAG+G4", "'WAG'.*one of JC"),
        ("GTR+I+ASC", "'ASC'"),
        ("K80{1,5}", "kappa, but has 2"),
        ("HKY{five}", "'five' is not a number"),
        ("HKY{-1}", "0 or more"),
        ("HKY{nan}", "finite"),
        ("HKY+F{0.5,0.5,0.5,0.5}", "sum to 1"),
        ("JC+G4+R4", "'R4'.*contradicts"),
        ("JC+G1", "at least 2"),
        ("K80{1e300}", "at most"),
        ("GTR{1,1,1,1,1,0}", "sixth"),
        ("JC+R0", "at least 1"),
        ("JC+R5000", "over the limit"),
        ("JC+R2{0.1,0.5,2,0.5}", "a weight and then a rate"),
        ("JC+I{1}", "below 1"),
        ("JC+R4{", "'R4{'"),
        ("", "expected a name"),
    ],
)
def test_refusals_name_the_part(text, message):
    with pytest.raises(InputError, match=message):
        parse_model(text)


def test_a_bare_model_needs_every_value():
    assert substitution_model("K80{2}").parameters == (2.0,)
    with pytest.raises(InputError, match="give every value"):
        substitution_model("HKY{2}")


@st.composite
def specs(draw):
    value = st.none() | st.floats(0, 1e8)
    name = draw(st.sampled_from(list(DNA_MODELS)))
    freqs = draw(st.sampled_from(["counted", "estimated", EQUAL_FREQS, (0.4, 0.3, 0.2, 0.1)]))
    k, invariant = draw(st.integers(2, 9)), draw(st.booleans())
    share = draw(st.none() | st.floats(0, 0.9)) if invariant else None
    alpha = draw(st.none() | st.floats(0.01, 100))
    both = {"invariant": invariant, "invariant_weight": share}
    rates = [
        OneRate(**both),
        ContinuousGamma(shape=alpha, **both),
        draw(st.sampled_from([Gamma, MedianGamma]))(classes=k, shape=alpha, **both),
        FreeRate(classes=k, rates=tuple(draw(value) for _ in range(k)), **both),
    ]
    parameters = tuple(draw(value) for _ in DNA_MODELS[name].parameters)
    return ModelSpec(SubstitutionSpec(name, parameters, freqs), draw(st.sampled_from(rates)))


@quick
@given(specs())
def test_what_is_written_reads_back(spec):
    assert parse_model(str(spec)) == spec
    assert parse_model(" ".join(str(spec).lower())) == spec


PIECES = [
    "JC",
    "GTR",
    "K80",
    "+",
    "+F",
    "+I",
    "+R",
    "+G",
    "C",
    "{",
    "}",
    ",",
    "?",
    "2",
    "0.5",
    "1e999",
    "-",
    "é",
    "0",
]


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=12))
def test_any_text_is_read_or_refused(text):
    try:
        spec = parse_model(text)
    except InputError as error:
        assert str(error).startswith("Model ")
    else:
        assert parse_model(str(spec)) == spec
