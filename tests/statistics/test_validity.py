"""A small seeded slice of `benchmarks/validity.py`, whose full table is in the manual."""

import importlib
from pathlib import Path

import pytest


@pytest.fixture
def validity(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("validity")


def test_whole_studies_hold_their_truths(validity, tmp_path):
    from validity_tables import intervals, null_tests

    designs = [
        validity.Design("survival", "noise", 60, "cv-once", sites=2),
        validity.Design("binary", "strong", 60, "holdout"),
        validity.Design("binary", "signal", 60, "validate", lesions=True),
    ]
    figures = validity.simulate(designs, 30, 0, tmp_path)
    shown, tests = intervals(figures), null_tests(figures)
    # With 30 cohorts, a figure that truly covers 95% misses over six once in 1,700 times.
    assert shown.groupby(["design", "figure"])["held"].mean().min() >= 0.8
    assert shown.groupby("design")["held"].mean().between(0.93, 0.995).all()
    assert (shown["high"] > shown["low"]).all()
    # The same bound. The tests of one cohort are too alike to be pooled into a tighter one.
    assert tests.groupby(["design", "figure"])["rejected"].mean().max() <= 0.2
    assert tests["figure"].nunique() >= 10
    assert "| binary strong 60 holdout | 30 |" in validity.report(figures)
