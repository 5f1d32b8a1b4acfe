"""The statistics of competing risks, against R (survival 3.8, cmprsk 2.2) and direct counts."""

from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from statsmodels.duration.survfunc import CumIncidenceRight

from radstudy.cohort.outcomes import CompetingRisks
from radstudy.statistics.outcomes.base import kind_of
from radstudy.statistics.outcomes.competing import Incidence
from radstudy.statistics.stats.censoring import squared_errors
from radstudy.statistics.stats.cox import fit_cox
from radstudy.statistics.stats.incidence import (
    aalen_johansen,
    gray_test,
    incidence_auc,
    subdistribution,
)

# A cohort with many tied times, made by arithmetic so that R can make it too.
ROW = np.arange(80)
CAUSE = (ROW * ROW // 3 + ROW // 7) % 3
X, Z = ROW * 29 % 17 / 8 - 1, ROW * 11 % 13 / 6 - 1
TIED = CompetingRisks(1.0 + ROW * 37 % 23 + 6 * ((X < 0) & (CAUSE == 1)), CAUSE == 1, CAUSE == 2)


def _drawn(count, seed, follow_up=3.0):
    """The score, the outcome as it is seen, and the outcome without censoring."""
    random = np.random.default_rng(seed)
    score = random.normal(size=count)
    event, other = random.exponential(np.exp(-score)), random.exponential(1, count)
    first, last_seen = np.minimum(event, other), random.uniform(0, follow_up, count)
    whole, seen = CompetingRisks(first, event < other, other < event), first < last_seen
    time = np.minimum(first, last_seen)
    return score, CompetingRisks(time, whole.event & seen, whole.competing & seen), whole


def test_the_curve_and_its_error_match_survfit():
    curve, times = aalen_johansen(TIED), np.array([5.0, 12, 20])
    assert curve.at(times) == approx([0.012993421053, 0.178183223800, 0.318547697064])
    errors = np.sqrt(curve.variance())[curve.times.searchsorted(times)]
    assert errors == approx([0.012908689709, 0.046781981501, 0.059754268501])


@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
@pytest.mark.parametrize("seed", range(3))
def test_the_curve_matches_statsmodels(seed):
    _, outcome, _ = _drawn(60, seed)
    theirs = CumIncidenceRight(outcome.time, outcome.event + 2 * outcome.competing)
    assert aalen_johansen(outcome).at(theirs.times) == approx(theirs.cinc[0])


def test_grays_test_matches_cuminc():
    assert gray_test(TIED, X > 0).statistic == approx(0.33138041065509)
    assert gray_test(TIED, X > 0, ROW % 3).p == approx(0.81181877636)
    assert np.isnan(gray_test(TIED, X > 5).p)


def test_the_headline_is_wolbers_concordance():
    time, event = TIED.time, TIED.event
    agreement = [
        (np.sign(X[i] - X[j]) + 1) / 2
        for i, j in permutations(ROW, 2)
        if event[i] and (TIED.competing[j] or (time[j], not event[j]) > (time[i], False))
    ]
    (ours,) = kind_of(TIED).headline.compute(TIED, X[:, None], None)
    assert ours == approx(np.mean(agreement)) == approx(0.53818897638)


def _readout(outcome, scores):
    def unseen(seed):
        return scores

    training = SimpleNamespace(outcome=outcome, patient=ROW, scores=scores, seed=0)
    training.strictly_unseen = unseen
    return Incidence.fit(np.array([5.0, 20]), training)


def test_predicted_incidence_matches_a_multi_state_coxph():
    untied = CompetingRisks(TIED.time + ROW / 100, TIED.event, TIED.competing)
    readout = _readout(untied, np.column_stack([X, X, -X]))
    assert readout.slopes == approx([0.28803802816, 0.20611552220])
    chances = readout.chances(np.array([[0, 1, -1], [0, -1, 1]]))
    event = [[0.016942993576, 0.380781343988], [0.0094586894533, 0.2217631107751]]
    competing = [[0.041869427949, 0.291944170515], [0.062788993944, 0.456262748783]]
    assert chances == approx(np.dstack([event, competing]))


def test_a_useless_score_gives_about_the_observed_incidence_despite_ties():
    readout = _readout(TIED, np.zeros((80, 3)))
    assert readout.chances(np.zeros((1, 3)))[0, :, 0] == approx(readout.overall, abs=0.005)


def test_the_scores_target_gives_fine_and_grays_coefficients():
    fit = fit_cox(np.column_stack([X, Z]), subdistribution(TIED), ties="breslow")
    # Imputation differs from crr's weights by a small part of the standard error, which is 0.3.
    assert fit.coefficients == approx([0.19112214558, 0.51783922310], abs=0.05)


def test_the_scores_target_does_not_depend_on_the_order_of_rows():
    order = np.random.default_rng(0).permutation(80)
    assert subdistribution(TIED[order]).time == approx(subdistribution(TIED).time[order])


def test_weights_undo_censoring():
    score, seen, whole = _drawn(20_000, 0, follow_up=1.5)
    happened, chance = whole.event & (whole.time <= 1), 1 / (1 + np.exp(-score))
    below = np.sort(score[~happened]).searchsorted(score[happened])
    assert incidence_auc(seen, score, 1) == approx(below.mean() / (~happened).sum(), abs=0.006)
    errors = squared_errors(seen.either(), 1 - chance[:, None], np.ones(1), seen.competing)
    assert errors.mean() == approx(np.mean((chance - happened) ** 2), abs=0.003)
