from dataclasses import replace

import dendropy
import numpy as np
import pytest
from Bio import AlignIO
from scipy import integrate, optimize, stats

import ratescape
from input_cases import CASES, INPUTS, case_id
from oracle import check_fit, log_space_pruning
from peer import iqtree_score, raxml_score
from ratescape import InputError
from ratescape.data.examples import example_paths
from ratescape.data.newick import to_newick
from ratescape.data.tree_files import parse_newick
from ratescape.models.dna import DNA_MODELS
from ratescape.runtime.threads import stop_when

CLEAN = INPUTS / "clean.fasta", INPUTS / "clean.nwk"
PRIMATES = ratescape.example("primates")


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_files_as_people_save_them(case):
    arguments = INPUTS / case["alignment"], INPUTS / case["tree"], "JC", "fixed"
    if case["expected"] == "same":
        assert ratescape.fit(*arguments).log_likelihood == pytest.approx(-638.6740659665, abs=1e-8)
    else:
        with pytest.raises(InputError, match=case["message_regex"]):
            ratescape.fit(*arguments)


@pytest.mark.parametrize(
    ("name", "fixed", "free"),
    [
        ("primates", -6138.303, -5719.109),
        ("16s-200", -93379.196, -92531.916),
        ("16s-1028", -320027.497, -317385.384),
    ],
)
def test_best_known_optima(name, fixed, free):
    alignment, tree = ratescape.example(name)
    held = ratescape.fit(alignment, tree, "K80{1.5}+R4", "fixed")
    assert held.converged and held.log_likelihood > fixed - 0.05 and held.n_parameters == 7
    assert held.tree == to_newick(tree)
    moved = ratescape.fit(alignment, tree, "GTR+F+R4")
    assert moved.converged and moved.log_likelihood > free - 0.2
    assert moved.distribution.mean == pytest.approx(1, abs=1e-12)


# The model, the branch lengths, and the number of parameters.
EACH_KIND = [
    ("JC", "fixed", 0),
    ("JC+R1", "fixed", 1),
    ("JC+R1", "fit", 21),
    ("K81", "fixed", 2),
    ("K80+I", "fixed", 3),
    ("F81+FO+G4", "fit", 25),
    ("F84+I+G4", "fit", 27),
    ("HKY+GM6", "fixed", 6),
    ("TN93{4,?}+FQ+I+R2", "fit", 25),
    ("GTR+F+GC", "fit", 30),
    ("GTR+FO+R3", "fixed", 13),
    ("K80+F+G4{0.5}", "fixed", 4),
    ("JC+R2{0.3,0.1,0.7,2}", "fit", 21),
    ("JC+R3{?,0.1,0.2,?,?,?}", "fixed", 3),
    ("JC+I+R2{0.5,0.5,0.5,2}", "fixed", 1),
    ("JC+I{0.2}+R2", "fit", 23),
]


@pytest.fixture(scope="module", params=EACH_KIND, ids=lambda kind: f"{kind[0]}-{kind[1]}")
def kind(request):
    """A fit of each kind of model, and how many parameters it has."""
    model, lengths, n_parameters = request.param
    return ratescape.fit(*PRIMATES, model, lengths), n_parameters


def test_each_kind_of_model_is_exact_and_counted(kind):
    fit, n_parameters = kind
    check_fit(fit)
    assert fit.converged and fit.n_parameters == n_parameters


def test_each_kind_of_model_means_the_same_by_the_rules_of_raxml(kind):
    fit, _ = kind
    score = raxml_score(fit.inputs.alignment, fit.raxml_tree, fit.raxml_model)
    assert score == pytest.approx(fit.log_likelihood, abs=1e-5)


def test_each_kind_of_model_is_confirmed_by_iqtree(kind, iqtree, tmp_path):
    fit, path = kind[0], example_paths("primates")[0]
    assert iqtree_score(iqtree, tmp_path, path, fit.iqtree) == pytest.approx(fit.log_likelihood, abs=2e-3)


def test_a_dna_model_that_iqtree_lacks_is_exported_as_one_that_it_has(iqtree, tmp_path, monkeypatch):
    monkeypatch.setitem(DNA_MODELS, "TN93", replace(DNA_MODELS["TN93"], iqtree_name=""))
    fit, path = ratescape.fit(*PRIMATES, "TN93+F"), example_paths("primates")[0]
    assert fit.iqtree["model"].startswith("GTR{")
    assert iqtree_score(iqtree, tmp_path, path, fit.iqtree) == pytest.approx(fit.log_likelihood, abs=2e-3)


@pytest.mark.parametrize(
    ("alignment", "tree"), [("descriptions.fasta", "unary.nwk"), ("pipes.fasta", "pipes.nwk")]
)
def test_iqtree_reads_the_export_beside_the_users_own_file(alignment, tree, iqtree, tmp_path):
    fit = ratescape.fit(INPUTS / alignment, INPUTS / tree, "HKY+R3")
    assert iqtree_score(iqtree, tmp_path, INPUTS / alignment, fit.iqtree) == pytest.approx(
        fit.log_likelihood, abs=2e-3
    )


@pytest.mark.parametrize("rates", ["+G4{0.6}", "+I{0.2}+G4{0.6}", "+R2{0.4,0.25,0.6,1.5}"])
def test_site_rates_agree_with_iqtree_at_equal_parameters(rates, iqtree, tmp_path):
    model = "HKY{4}+F{0.3,0.3,0.2,0.2}" + rates
    fit = ratescape.fit(*CLEAN, model, "fixed")
    score = iqtree_score(iqtree, tmp_path, CLEAN[0], {"model": model, "tree": CLEAN[1].read_text()}, "-wsr")
    assert score == pytest.approx(fit.log_likelihood, abs=2e-4)
    theirs = np.genfromtxt(
        [line for line in (tmp_path / "peer.rate").read_text().splitlines() if line[0].isdigit()]
    )
    assert np.allclose(np.genfromtxt(fit.iqtree_rates().splitlines()[9:]), theirs, atol=1e-4)
    assert np.allclose(fit.sites()["posterior_mean_rate"], theirs[:, 1], atol=1e-4)


def test_given_values_are_used_as_given():
    fit = ratescape.fit(*CLEAN, "HKY{5}+F{0.4,0.3,0.2,0.1}+R3{0.2,3,?,?,?,0.01}")
    assert (fit.parameters, fit.freqs) == ({"kappa": 5}, [0.4, 0.3, 0.2, 0.1])
    assert 0.01 in fit.rates and fit.weights[fit.rates.index(3)] == 0.2


def test_continuous_gamma_is_the_integral():
    fit = ratescape.fit(*CLEAN, "K80{2}+GC{0.7}", "fixed")
    case = fit.inputs.alignment, fit.fitted_tree, fit.substitution_model
    law = stats.gamma(0.7, scale=1 / 0.7)
    rates = np.geomspace(1e-14, 60, 600)
    curves = np.array([np.exp(log_space_pruning(*case, [rate], [1])) for rate in rates])
    sites = integrate.trapezoid(curves * (law.pdf(rates) * rates)[:, None], np.log(rates), axis=0)
    assert fit.log_likelihood == pytest.approx(np.log(sites).sum(), abs=1e-3)


def test_a_general_optimiser_cannot_improve_the_joint_fit():
    tree = parse_newick("(a:0.1,b:0.3,(c:0.2,d:0.1):0.1);")
    truth = ratescape.RateDistribution([0.2, 3], [0.7, 0.3])
    alignment = ratescape.simulation.simulate_alignment("HKY{4}+F{0.4,0.3,0.2,0.1}", tree, truth, 300, seed=1)
    fit = ratescape.fit(alignment, tree, "F84+FO+R2")

    def loss(x):
        x = np.abs(x)
        model = replace(fit.substitution_model, parameters=(x[0],), freqs=tuple(x[1:5] / x[1:5].sum()))
        moved = replace(fit.fitted_tree, lengths=np.append(x[9:], 0))
        return -log_space_pruning(alignment, moved, model, x[5:7], x[7:9] / x[7:9].sum()).sum()

    start = [*fit.parameters.values(), *fit.freqs, *fit.rates, *fit.weights, *fit.fitted_tree.lengths[:-1]]
    assert -optimize.minimize(loss, start, options={"maxiter": 15}).fun < fit.log_likelihood + 1e-3


def test_results_do_not_depend_on_threads_or_order():
    alignment, tree = ratescape.example("16s-200")
    generator = np.random.default_rng(0)
    rows, columns = generator.permutation(alignment.n_taxa), generator.permutation(alignment.n_sites)
    shuffled = replace(
        alignment,
        names=tuple(alignment.names[row] for row in rows),
        states=alignment.states[rows][:, columns],
    )
    try:
        ratescape.set_threads(1)
        one = ratescape.fit(alignment, tree, "HKY+R3")
        ratescape.set_threads(3)
        other = ratescape.fit(shuffled, tree, "HKY+R3")
    finally:
        ratescape.set_threads(None)
    assert one.to_dict() == other.to_dict()


@pytest.mark.parametrize("lengths", ["fit", "fixed"])
def test_the_root_changes_nothing_and_is_kept(lengths):
    tree = dendropy.Tree.get(data=to_newick(PRIMATES[1]), schema="newick", preserve_underscores=True)
    edge = tree.find_node_with_taxon_label("Pongo").edge
    tree.reroot_at_edge(edge, edge.length / 4, 3 * edge.length / 4)
    rooted, plain = (ratescape.fit(PRIMATES[0], each, "HKY+R3", lengths) for each in (tree, PRIMATES[1]))
    assert rooted.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-6)
    assert rooted.n_parameters == plain.n_parameters
    assert len(rooted.fitted_tree.children()[-1]) == 2
    check_fit(rooted)


@pytest.mark.parametrize("scale", [np.nan, 0, 1e-9, 1e7])
def test_lengths_to_refit_may_be_missing_or_in_any_unit(scale):
    alignment, tree = PRIMATES
    fit = ratescape.fit(alignment, replace(tree, lengths=tree.lengths * scale), "GTR+F+R4")
    assert fit.log_likelihood > -5719.109 - 0.05


def test_biopython_alignments_are_accepted():
    fit = ratescape.fit(AlignIO.read(CLEAN[0], "fasta"), CLEAN[1], "JC", "fixed")
    assert fit.log_likelihood == pytest.approx(-638.6740659665, abs=1e-8)


@pytest.mark.parametrize(
    ("tree", "model"), [(CLEAN[1], "HKY+R3"), (CLEAN[1], "K80+I+G4"), (None, "JC+R2"), (None, None)]
)
def test_stopping_at_any_step_leaves_an_exact_fit(tree, model):
    steps = [step for step in ratescape.fit_steps(CLEAN[0], tree, model) if step.result]
    for step in steps[:: len(steps) // 6 + 1]:
        fit = step.result()
        check_fit(fit)
        assert model is None or fit.name == steps[-1].result().name


def test_conflicting_options_are_refused():
    with pytest.raises(InputError, match="only on a given tree"):
        ratescape.fit(CLEAN[0], None, "JC", "fixed")
    with pytest.raises(InputError, match="'fit' or 'fixed'"):
        ratescape.fit(*CLEAN, "JC", "free")
    with pytest.raises(InputError, match="probability 0"):
        ratescape.fit(*CLEAN, "JC+R1{1,0}", "fixed")


@pytest.mark.parametrize("rate", [1e-6, 0.05, 20, 3000])
def test_one_given_rate_only_sets_the_scale_of_a_fitted_tree(rate):
    free, given = (ratescape.fit(*PRIMATES, f"HKY+R3{part}") for part in ("", f"{{?,{rate},?,?,?,?}}"))
    assert rate in given.rates and given.log_likelihood == pytest.approx(free.log_likelihood, abs=0.01)


def test_a_given_weight_finds_the_class_that_suits_it():
    free = ratescape.fit(*PRIMATES, "K80{1.5}+R2", "fixed")
    for weight in free.weights:
        given = ratescape.fit(*PRIMATES, f"K80{{1.5}}+R2{{{weight},?,?,?}}", "fixed")
        assert given.log_likelihood == pytest.approx(free.log_likelihood, abs=1e-3)


def test_arguments_as_people_pass_them(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    scan = ratescape.scan(*CLEAN, None, np.int64(2), branch_lengths="Fixed", tree_index=1.0)
    ratescape.save(scan, "~/scan.json")
    assert (tmp_path / "scan.json").exists() and "r2" in ratescape.load("~/scan.json")
    with pytest.raises(InputError, match="tree_index must be a whole number"):
        ratescape.fit(*CLEAN, "JC", tree_index="1")


def test_a_long_step_can_be_stopped_between_kernel_calls():
    steps = []
    with stop_when(lambda: len(steps) == 4):
        steps.extend(ratescape.fit_steps(*PRIMATES, "GTR+R3"))
    assert len(steps) == 4
    check_fit(steps[-1].result())


def test_newick_text_is_a_tree():
    fit = ratescape.fit(*CLEAN, "JC+R2")
    again = ratescape.fit(CLEAN[0], fit.tree, "JC+R2", "fixed")
    assert again.log_likelihood == pytest.approx(fit.log_likelihood, abs=1e-3)
    from_text, from_tree = (
        ratescape.simulation.simulate_alignment("JC", tree, fit.distribution, 50, seed=1)
        for tree in (fit.tree, parse_newick(fit.tree))
    )
    assert np.array_equal(from_text.states, from_tree.states)
    with pytest.raises(InputError, match="cannot open the file"):
        ratescape.fit(CLEAN[0], "(old) tree.nwk")


def test_iqtree_scores_the_exported_data_whatever_the_file_held(iqtree, tmp_path):
    """Names that clash once IQ-TREE has rewritten them, a row with no data, columns left out, a polytomy."""
    names = "a+1", "a#1", "Homo sapiens x", "Homo erectus y", *PRIMATES[0].names[4:]
    states = PRIMATES[0].states.copy()
    states[5], states[:3, :40] = 15, 15
    star = "(" + ",".join(f"'{name}':0.1" for name in names) + ");"
    fit = ratescape.fit(replace(PRIMATES[0], names=names, states=states), star, "HKY+G4", min_bases=10)
    (path := tmp_path / "iqtree.fasta").write_text(fit.iqtree_alignment())
    for tree in fit.iqtree["tree"], fit.raxml_tree:
        score = iqtree_score(iqtree, tmp_path, path, fit.iqtree | {"tree": tree})
        assert score == pytest.approx(fit.log_likelihood, abs=2e-3)
    assert sorted(map(len, parse_newick(fit.raxml_tree).children()[11:])) == [2] * 8 + [3]


def test_a_page_can_name_its_own_control_in_a_refusal():
    with pytest.raises(InputError, match="--tree-index") as refusal:
        ratescape.fit(CLEAN[0], INPUTS / "r16.nwk", "JC")
    assert refusal.value.worded({"tree_index": "“Which tree”"}).endswith("from 1, with “Which tree”.")
