from math import log2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from heliaster.flares.methods.windowed.c45_tree import Node, Split, TrainingCases, fit_c45, pessimistic_errors


def cases_of(inputs, labels):
    return TrainingCases(np.array(inputs, float), np.array(labels), min_cases=2, confidence=0.25)


def entropy(labels):
    return -sum(share * log2(share) for share in (np.mean(labels), 1 - np.mean(labels)) if share)


def ratios_by_the_book(inputs, labels):
    """Return the gain ratio of each feature that C4.5 may choose, one threshold at a time."""
    best = {}
    for feature, column in enumerate(inputs.T):
        cuts = [
            left for value in np.unique(column) if 2 <= (left := column <= value).sum() <= len(labels) - 2
        ]
        gains = [
            entropy(labels) - sum(side.mean() * entropy(labels[side]) for side in (left, ~left))
            for left in cuts
        ]
        if cuts and (gain := max(gains) - log2(len(cuts)) / len(labels)) > 1e-9:
            best[feature] = gain, gain / entropy(cuts[np.argmax(gains)])
    mean_gain = sum(gain for gain, _ in best.values()) / max(len(best), 1)
    return {feature: ratio for feature, (gain, ratio) in best.items() if gain >= mean_gain - 1e-9}


@given(st.integers(0, 10_000))
def test_split_is_that_of_the_plain_definition(seed):
    generator = np.random.default_rng(seed)
    inputs = generator.integers(0, 7, (37, 4))
    labels = inputs @ generator.normal(size=4) + generator.normal(0, 2, 37) > 0
    cases, ratios = cases_of(inputs, labels), ratios_by_the_book(inputs, labels)
    split = cases.best_split(cases.sorted_rows())
    assert (split is None) == (not ratios)
    if ratios:
        assert ratios[split.feature] == pytest.approx(max(ratios.values()))


def test_gain_ratio_chooses_otherwise_than_an_entropy_cart():
    labels = np.arange(100) < 50
    even = np.r_[np.arange(50) < 40, np.arange(50) < 10]  # gain 0.278, ratio 0.278
    lopsided = np.arange(100) < 20  # gain 0.236, ratio 0.328
    weak = np.r_[np.arange(50) < 28, np.arange(50) < 22]  # lowers the average gain
    inputs = np.column_stack([even, lopsided, weak]).astype(float)
    assert DecisionTreeClassifier(criterion="entropy").fit(inputs, labels).tree_.feature[0] == 0
    assert fit_c45(inputs, labels).feature[0] == 1
    # Against only the even split, the lopsided one's gain is below average.
    assert fit_c45(inputs[:, :2], labels).feature[0] == 0


@pytest.mark.parametrize("cases", [1, 6, 9])
def test_pessimistic_errors_of_a_pure_leaf(cases):
    rate = pessimistic_errors(cases, 0, 0.25) / cases
    assert (1 - rate) ** cases == pytest.approx(0.25)


def test_a_fork_that_changes_no_answer_is_pruned():
    # As two leaves of eight the expected errors are 1.27 + 2.42; as one leaf, 2.55.
    cases = cases_of([[0]] * 8 + [[1]] * 8, [0] * 15 + [1])
    tree = Node(Split(0, 0), (Node(), Node()))
    assert cases.prune(tree, np.arange(16)) == (Node(), pytest.approx(2.55, abs=0.01))


def test_a_useless_fork_gives_way_to_its_larger_branch():
    inputs = np.column_stack([np.arange(40) < 4, np.arange(40) % 2])
    useful = Node(Split(1, 0), (Node(), Node()))
    assert (
        cases_of(inputs, inputs[:, 1]).prune(Node(Split(0, 0), (useful, Node())), np.arange(40))[0] == useful
    )


def test_noise_leaves_only_the_true_rule():
    generator = np.random.default_rng(0)
    inputs = generator.random((3000, 5))
    truth = (inputs[:, 1] > 0.5) & (inputs[:, 3] > 0.4)
    tree = fit_c45(inputs, truth ^ (generator.random(3000) < 0.1))
    assert len(tree.value) < 12
    assert np.mean((tree.predict(inputs) > 0.5) == truth) > 0.99
