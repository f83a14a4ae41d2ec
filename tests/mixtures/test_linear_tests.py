import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from mixture_oracles import EXPECTED, random_models
from ratescape.data.alignment import LETTERS, Alignment
from ratescape.data.examples import example
from ratescape.mixtures import Mixture, linear_test, mirror_mixture, pattern_scores
from ratescape.mixtures.linear_tests import ASSUMPTIONS, quartet_counts
from ratescape.mixtures.topologies import QUARTETS
from ratescape.runtime.errors import InputError

MIRROR = mirror_mixture("JC", c=0.125, x=0.05, alpha=0.03)


def alignment_of(**rows):
    states = [[LETTERS.index(letter) for letter in row] for row in rows.values()]
    return Alignment(tuple(rows), np.array(states, dtype=np.uint8))


@pytest.mark.parametrize(("model", "key"), [("JC", "JC"), ("K80", "K2"), ("TN93", "TN93_pi_4_3_2_1")])
def test_score_vectors(model, key):
    expected = [EXPECTED["score_vector_T1"][key].get(pattern, 0) for pattern in MIRROR.patterns]
    assert pattern_scores(model, (0.4, 0.3, 0.2, 0.1))[0].ravel() == pytest.approx(expected, abs=1e-10)


def test_scores_on_the_mixture_that_misleads_likelihood():
    expected = EXPECTED["mirror_scores"]
    assert linear_test(MIRROR, "JC").scores == pytest.approx(expected["JC"], abs=1e-10)
    assert linear_test(MIRROR, "K80").scores == pytest.approx(expected["K2"], abs=1e-10)
    contrast, shares = pattern_scores("JC")[0] - pattern_scores("JC")[2], MIRROR.probabilities
    deviation = np.sqrt((contrast**2 * shares).sum() - (contrast * shares).sum() ** 2)
    assert deviation == pytest.approx(expected["JC_per_site_sd_T1_minus_T3"], abs=1e-10)


@pytest.mark.parametrize("model", ASSUMPTIONS)
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(QUARTETS), st.integers(1, 6), st.integers(0, 2**32))
def test_only_the_true_split_scores_on_any_mixture(model, topology, components, seed):
    generator = np.random.default_rng(seed)
    models = random_models(model, generator, components, generator.dirichlet([4] * 4))
    lengths, weights = generator.uniform(0.001, 0.8, (components, 5)), generator.dirichlet([1] * components)
    result = linear_test(Mixture.from_lengths(models, topology, lengths, weights), model)
    assert result.supported == (topology,)
    assert result.scores[QUARTETS.index(topology)] > 1e-9
    assert np.abs(np.delete(result.scores, QUARTETS.index(topology))).max() < 1e-14


@pytest.mark.parametrize(
    ("test", "truth"), [("JC", "JC"), ("K80", "K80{4}"), ("TN93", "TN93{2,6}+F{.4,.3,.2,.1}")]
)
def test_errors_and_p_values_are_calibrated_even_with_estimated_frequencies(test, truth):
    mixture = Mixture.from_lengths(truth, "12|34", [[0.6, 0.1, 0.1, 0.6, 0.1], [0.1, 0.6, 0.6, 0.1, 0.1]])
    results = [linear_test(mixture.sample(5000, seed=seed), test) for seed in range(600)]
    errors = np.mean([result.standard_errors for result in results], axis=0)
    assert np.std([result.scores for result in results], axis=0) == pytest.approx(errors, rel=0.12)
    assert np.mean([result.p_values[1:] < 0.05 for result in results]) == pytest.approx(0.05, abs=0.025)


def test_gaps_and_ambiguous_sites_are_left_out():
    alignment = alignment_of(a="AAC-T", b="AACGT", other="-----", c="CRCGG", d="CCCGA")
    counts = quartet_counts(alignment, ["a", "b", "c", "d"])
    assert np.argwhere(counts).tolist() == [[0, 0, 1, 1], [1, 1, 1, 1], [3, 3, 2, 0]]
    with pytest.raises(InputError, match="under 2 sites"):
        linear_test(alignment, taxa=["a", "b", "c", "other"])
    with pytest.raises(InputError, match="four different taxa"):
        linear_test(alignment)
    with pytest.raises(InputError, match="no sequence is named 'e'"):
        linear_test(alignment, taxa=["a", "b", "c", "e"])


def test_little_evidence_gives_no_verdict_and_names_stay_text():
    result = linear_test(alignment_of(**{"<b>x": "AAA", "b": "AAA", "c": "CCC", "d": "CCC"}), "K80")
    assert result.supported == ()
    assert "rough" in result.summary
    assert "<b>" not in result._repr_html_()


def test_a_wrong_model_is_flagged():
    mixture = Mixture.from_lengths("K80{20}", "12|34", [1.0, 0.1, 1.0, 0.1, 0.05])
    assert "assumptions look wrong" in linear_test(mixture, "JC").summary


def test_apes_group_apart_from_macaques():
    taxa = ["Homo_sapiens", "Macaca_fuscata", "Pan", "M_mulatta"]
    assert linear_test(example("primates")[0], taxa=taxa).supported == ("13|24",)
