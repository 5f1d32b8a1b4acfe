"""What a sheet leaves in doubt is asked about, and the line that the message gives settles it."""

import re
import tomllib

import pytest
from builders import write_study

import radstudy
from radstudy.cohort.synonyms import may_be_one

AGES = [41, 55, 62, 70, 48, 66, 59]


def survival(value, **more):
    return {"time": "days", "event": {"column": "status", "value": value} | more}


def ways_out(study, problem):
    """The study with each line of the message added in turn."""
    lines = re.findall(r": (\w+ = (?:\{.*?\}|\[.*?\]))(?=\. [A-Z]|; |$)", problem)
    assert lines
    for line in lines:
        sections, added = tomllib.loads(study.read_text("utf-8")), tomllib.loads(line)
        sections["outcome" if line.startswith(("event", "time")) else "cohort"] |= added
        yield write_study(study.with_name("mended.toml"), **sections)


def assert_asks(study, message):
    (problem,) = radstudy.check(study).problems
    assert re.search(message, problem), problem
    with pytest.raises(radstudy.RadstudyError, match=message):
        radstudy.run(study, study.parent / "out")
    for mended in ways_out(study, problem):
        assert not radstudy.check(mended).problems


@pytest.mark.parametrize(
    ("event", "censored", "unclear"),
    [
        ("dead", "alive", "Dead of disease"),
        ("yes", "no", "Y"),
        (1, 0, "TRUE"),
        (1, 0, "dead"),
        (1, 0, 2),
        ("dead", "alive", 1),
        ("dead", "alive", "verstorben"),
        ("dead", "alive", "not alive"),
        ("dead", "alive", "lost, presumed dead"),
        ("progressed", "censored", "alive with progression"),
        ("dead", "dead", "Dead of disease"),
        ("yes", "yes", "Y"),
    ],
)
def test_no_death_is_censored_by_default(event, censored, unclear, study_of):
    study = study_of({"status": [event, censored, event, unclear]}, survival(event))
    assert_asks(study, f"'{unclear}' in row 5, which would count as censored")


@pytest.mark.parametrize(
    "cells",
    [
        ["décédé", "vivant"],
        [2, 1],
        [0, 1],
        ["progression", "progression-free"],
        ["Dead", "Alive", "Lost to follow-up", "alive with disease", "Unknown"],
        ["1:DECEASED", "0:LIVING", "censored"],
        ["yes", "no", "N", "FALSE"],
    ],
)
def test_a_plain_status_needs_no_list(cells, study_of):
    result = radstudy.check(study_of({"status": cells}, survival(cells[0])))
    assert not result.problems
    assert f"{60 // len(cells)} events" in str(result)


def test_a_filter_does_not_hide_a_third_status(study_of):
    columns = {"status": [1, 2, 0], "arm": ["a", "a", "b"]}
    assert_asks(study_of(columns, survival(1), include={"arm": "a"}), "'2' in row 3")


@pytest.mark.parametrize("negative", ["wildtype", "rest"])
def test_a_named_value_must_exist(negative, study_of):
    idh = {"idh": ["IDH1 p.R132H", "wildtype", "mutated (NOS)", "Wild-type", "IDH2 p.R172K"]}
    label = {"column": "idh", "positive": ["IDH1 R132H", "mutated (NOS)"], "negative": negative}
    (problem,) = radstudy.check(study_of(idh, {"label": label})).problems
    assert "'IDH1 R132H' in column 'idh'. Did you mean 'IDH1 p.R132H'?" in problem
    label["positive"][0] = "IDH1 p.R132H"
    shown = str(radstudy.check(study_of(idh, {"label": label})))
    assert ("neither class: IDH2 p.R172K (12)" in shown) == (negative != "rest")
    assert "24 positive" in shown


def test_a_label_may_be_a_comparison(study_of):
    ki67 = {"ki67": [3, 10, 10.5, 40, "<1", ">50", "NA", 5, 25, 8]}
    result = radstudy.check(study_of(ki67, {"label": {"column": "ki67", "positive": ">10"}}))
    assert not result.problems
    assert "24 positive (>10), 30 negative" in str(result)
    label = {"column": "ki67", "positive": ">20", "negative": "<10"}
    assert "18 positive (>20), 24 negative" in str(radstudy.check(study_of(ki67, {"label": label})))
    assert_asks(study_of({"ki67": [3, 40, 5, 25, 999]}, {"label": label}), "has 999, apart")


def test_exclusion_must_not_follow_the_outcome(study_of, tmp_path):
    columns = {
        "status": ["Dead", "Alive", "Dead"],
        "death": [300, "[Not Applicable]", 50, 70, "", 9],
    }
    columns["last_contact"] = ["", 400, "", "", 80, ""]
    assert_asks(
        study_of(columns, survival("dead") | {"time": "death"}),
        r'20 of the 20 censored cases have no death.*time = \["death", "last_contact"\]',
    )
    for time, message in (("death", "20 of the 20 alive"), (["death", "last_contact"], "no death")):
        (problem,) = radstudy.check(study_of(columns, {"time": time, "event": "all"})).problems
        assert message in problem
    assert_asks(study_of({"status": [1, ""]}, survival(1)), "is empty in 30 rows")

    measured = [case for case in range(970, 1030) if case % 2 or case < 984]
    (tmp_path / "g.csv").write_text("id,g\n" + "".join(f"{c},{c % 7}\n" for c in measured))
    study = study_of({"y": [1, 0]}, feature_tables="g.csv", on_bad_case="exclude")
    (problem,) = radstudy.check(study).problems
    assert "0 of the 30 cases in the group 'negative' and 23 of the 30 cases in the" in problem


@pytest.mark.parametrize(
    ("key", "cells", "message"),
    [
        ("clinical", ["M", "F", "M", "F", "male"], "'M' and 'male' may be one thing"),
        ("clinical", ["M", "F", "M", "F", "M", "F", 1], "'M' and '1' may be one"),
        ("subgroups", ["wildtype", "mutant", "WT"], "'wildtype' and 'WT' may be one"),
        ("site", ["St Mary", "St. Mary", "St Mary Hospital"], "'St Mary' and 'St Mary Hospital'"),
        ("clinical", [*AGES, 999], r"has 999, apart from its other values \(41 to 70\)"),
        ("clinical", [*AGES, -1, 888], "has -1, 888, apart"),
        ("clinical", [0, 1, 1, 0, 9], "has 9, apart"),
        ("feature_columns", [0.5, -0.25, 1.5, -9999, 2], "has -9999, apart"),
        ("clinical", [f"seen by Dr {n}x" for n in range(60)], "'x' is free text"),
        ("clinical", ["none"] * 40 + [f"note {n}" for n in range(20)], "'x' is free text"),
    ],
)
def test_one_thing_is_one_category_and_a_code_is_no_number(key, cells, message, study_of):
    assert_asks(study_of({"x": cells}, **{key: "x"}), message)


def test_a_value_that_is_left_aside_may_be_a_named_one(study_of):
    cells = {"x": ["mutant", "wildtype", "mutated", "other"]}
    label = {"column": "x", "positive": "mutant", "negative": "rest"}
    assert_asks(study_of(cells, {"label": label}), "'mutant' and 'mutated'")
    label["negative"] = "wildtype"
    assert_asks(study_of(cells, {"label": label}), "'mutant' and 'mutated'")
    assert_asks(study_of(cells, include={"x": ["mutant", "wildtype"]}), "'mutant' and 'mutated'")


def test_spellings_of_a_site_are_one_site_in_the_model_too(study_of, tmp_path):
    study = study_of({"site": ["St Mary", "Kings", "St. Mary", "King's", "St Mary"]}, site="site")
    sections = tomllib.loads(study.read_text()) | {"model": {"steps": ["impute", "combat"]}}
    model = radstudy.run(write_study(study, **sections), tmp_path / "out", jobs=1).model
    new = study_of(
        {"site": ["ST-MARY", "king's", "st.mary", "kings", "StMary"]}, None, "new", site="site"
    )
    assert radstudy.predict(model, new).score.equals(radstudy.predict(model, study).score)


def test_a_patients_name_is_no_predictor_and_no_site(study_of):
    for keys, message in (
        ({"patient": "mrn", "clinical": "mrn"}, "names the patient"),
        ({"site": "mrn"}, "forms no groups"),
    ):
        assert message in radstudy.check(study_of({"mrn": range(60)}, **keys)).problems[0]


@pytest.mark.parametrize(
    ("expected", "pairs"),
    [
        (
            True,
            "F|female,GTR|gross total resection,GBM|glioblastoma,grade IV|Grade 4,Y|TRUE,"
            "+|positive,"
            "Zürich|Zurich,methylated|methlyated,tumor|tumour,left frontal|frontal left,?|unknown",
        ),
        (
            False,
            "male|female,methylated|unmethylated,II|III,GTR|STR,NSCLC|SCLC,siteA|siteB,T1|T1c,"
            "IDH1 R132H|IDH1 R132C,no|not tested,IDH+|IDH-,frontal|frontoparietal,"
            "Site A|Site B,3+4|4+3",
        ),
    ],
)
def test_which_values_are_asked_about(expected, pairs):
    assert not [pair for pair in pairs.split(",") if may_be_one(*pair.split("|")) != expected]
