"""Only the outcome classes and their own analyses know which kind an outcome is."""

import re
from pathlib import Path

import pytest

import radstudy
from radstudy.cohort.outcomes import Outcome
from radstudy.statistics.outcomes.base import kinds

SOURCE = Path(radstudy.__file__).parent
NAMES = "|".join(kinds())
ARRAYS = "|".join(arrays.__name__ for arrays in Outcome.__subclasses__())
KEYS = "label|time|event|quantity|classes"

# The keys of [outcome], the arrays and their readers, and the classes that answer for them.
OWNERS = re.compile(
    r"statistics/outcomes/|cohort/(outcomes|settings|endpoints|follow_up|attrition|statuses)\.py"
)
QUESTIONS = {
    "by type": rf"(?<!assert )isinstance\([^()]*(\([^()]*\))?[^()]*\b({ARRAYS}|\w+Kind)\b",
    "by name": rf"""(==|!=| in \(?) ?["']({NAMES})["']|(outcome\.kind|kind\.name) (==|!=) """,
    "by key": rf"""["']({KEYS})["'] (not )?in [\w.\["\]]*outcome|outcome\.({KEYS}) is """,
    "by attribute": r"(has|get)attr\([\w.]*outcome,",
    "by metric": r"headline(\.name)? (==|is) [A-Z\"]",
}
# Code may read one kind's arrays, or choose by loss, if it says which it is for.
FOR_ONE_KIND = (
    rf"\b({ARRAYS})\.of\(|assert isinstance\([\w.]*, ({ARRAYS})\)|\.loss\b|outcome\.label\b"
)
OWN_FOLDERS = re.compile(
    r"analyses/(?!core|comparison|sites)\w+/|statistics/(models/learners/|tuning/(calibration|settings))"
)
DECLARATION = r"\n    (outcomes|losses)\b.* = \("


def _sources():
    for path in sorted([*SOURCE.rglob("*.py"), *SOURCE.rglob("*.html")]):
        if not OWNERS.match(name := path.relative_to(SOURCE).as_posix()):
            yield name, path.read_text("utf-8")


@pytest.mark.parametrize("how", QUESTIONS)
def test_no_code_asks_which_kind_an_outcome_is(how):
    asked = [
        (name, found[0]) for name, text in _sources() if (found := re.search(QUESTIONS[how], text))
    ]
    assert asked == []


def test_code_for_one_kind_declares_it():
    undeclared = [
        (name, found[0])
        for name, text in _sources()
        if (found := re.search(FOR_ONE_KIND, text))
        and not (OWN_FOLDERS.match(name) or re.search(DECLARATION, text))
    ]
    assert undeclared == []


@pytest.mark.parametrize(
    "line",
    [
        "if isinstance(data.outcome, Survival):",
        'if data.outcome.kind == "binary":',
        'return "AUC" if "label" in settings["outcome"] else "C-index"',
        "return settings.outcome.label is not None",
        'getattr(outcome, "time", None)',
    ],
)
def test_each_way_of_asking_is_found(line):
    assert any(re.search(question, line) for question in QUESTIONS.values())
