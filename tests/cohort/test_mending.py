"""`cohort.rename`, `cohort.recode` and `cohort.missing`, and comparisons among named values."""

import numpy as np
import pandas as pd
import pytest

import radstudy
from radstudy.cohort.case_list import read_case_list
from radstudy.cohort.cells import category_key, spelled_as
from radstudy.cohort.predictors import table_predictors
from radstudy.cohort.settings import CohortSettings

AGES = [41, 55, 62, 70, 48, 66, 59]


def roster_of(folder, cells, **cohort):
    pd.DataFrame({"id": range(len(cells)), "x": cells}).to_csv(folder / "s.csv", index=False)
    return read_case_list(CohortSettings(table="s.csv", id="id", **cohort), folder, ["x"])


def test_a_mended_external_sheet_scores_as_the_clean_one(study_of, tmp_path):
    clean = {"age": [*AGES, ""], "sex": ["M", "F", "F"], "idh": ["wildtype"] * 4 + ["mutant"]}
    study = study_of(clean, clinical=list(clean))
    model = radstudy.run(study, tmp_path / "out", jobs=1).model
    theirs = {
        "Age at dx": [*AGES, 999],
        "Gender": [1, 2, 2],
        "idh": ["Wild-type", "wild type", "WT", "Wildtype.", "MUTANT"],
    }
    mends = {
        "rename": {"age at DX": "age", "Gender": "sex"},
        "recode": {"sex": {"1": "M", "2": "F"}, "idh": {"wt": "wildtype"}},
        "missing": ["999"],
    }
    mended = radstudy.predict(model, study_of(theirs, name="new", **mends), jobs=1)
    pd.testing.assert_frame_equal(mended, radstudy.predict(model, study, jobs=1))
    assert "999" in mended["id"].tolist()

    again = radstudy.run(
        study_of(theirs, name="new", clinical=list(clean), **mends), tmp_path / "again", jobs=1
    )
    assert not radstudy.check(again.folder / "study.resolved.toml").problems
    del mends["recode"]["idh"]
    with pytest.raises(radstudy.RadstudyError, match=r'recode = \{ idh = \{ WT = "..." \} \}'):
        radstudy.predict(model, study_of(theirs, name="new", **mends), jobs=1)


@pytest.mark.parametrize("width", [4, 400])
def test_feature_tables_are_mended_too(width, tmp_path):
    table = pd.DataFrame(np.full((2, width), 1.5), dtype=object).add_prefix("f")
    table.iloc[0, width // 2], table.iloc[1, width // 2 - 1] = -999, "failed"
    table.iloc[1, width // 2 + 1] = "<LOD"
    table.iloc[0, 0] = -999
    table.insert(1, "Subject", ["-999", "b"])
    table.to_csv(tmp_path / "f.csv", index=False)
    (tmp_path / "s.csv").write_text("id,y\n-999,1\nb,0\n")
    cohort = CohortSettings(
        table="s.csv",
        id="id",
        feature_tables="f.csv",
        rename={"Subject": "id", "f0": "volume"},
        missing=[-999, "failed"],
        recode={f"f{width // 2 + 1}": {"<LOD": 0.125}},
    )
    (read,), _ = table_predictors(read_case_list(cohort, tmp_path).ids, cohort, tmp_path)
    assert read.columns[0].name == "volume"
    assert np.isnan(read.values[0, 0])
    np.testing.assert_array_equal(
        read.values[:, width // 2 - 1 : width // 2 + 2], [[1.5, np.nan, 1.5], [np.nan, 1.5, 0.125]]
    )


@pytest.mark.parametrize(
    ("mends", "cells", "result"),
    [
        ({"recode": {"x": {"a": "b", "b": "a"}}}, ["a", "B", "c"], ["b", "a", "c"]),
        ({"recode": {"x": {">89": 90}}}, ["61", ">89"], ["61", "90"]),
        ({"recode": {"x": {"<65": "y", ">=65": "o"}}}, ["61", "65", ">89"], ["y", "o", "o"]),
        ({"recode": {"x": {"": "no"}}}, ["yes", "NA", ""], ["yes", "no", "no"]),
        ({"missing": {"x": [999, "<0"]}}, ["999.0", "-1", "0"], ["", "", "0"]),
        ({"missing": {"*": "pending", "x": 9}}, ["9", "Pending", "1"], ["", "", "1"]),
        ({"include": {"x": ">=18"}}, ["17.9", "18", ">89", "<1", "NA"], ["18", ">89"]),
        ({"include": {"x": ">=18 and <65"}}, ["17", "64,5", "65", "20-29"], ["64,5", "20-29"]),
        ({"include": {"x": ["<18", "≥ 65"]}}, ["17", "40", "65"], ["17", "65"]),
        ({"include": {"x": "!=0"}}, ["0", "-3", "2"], ["-3", "2"]),
        ({"include": {"x": ">10%"}}, ["5%", "15 %", "<5%"], ["15 %"]),
        ({"include": {"x": "<10%"}}, ["<5%", "<10%", "high"], ["<10%"]),
        ({"include": {"x": [">10", "high"]}}, ["5", "high", "11"], ["high", "11"]),
    ],
)
def test_named_values_find_their_cells(mends, cells, result, tmp_path):
    assert roster_of(tmp_path, cells, **mends).sheet.text("x") == result


@pytest.mark.parametrize(
    ("mends", "cells", "message"),
    [
        ({"rename": {"xx": "z"}}, ["1"], "no column 'xx'. Did you mean 'x'"),
        ({"rename": {"x": "ID"}}, ["1"], "two columns named 'ID'"),
        ({"missing": {"z": 9}}, ["1"], "cohort.missing: there is no column 'z'"),
        ({"missing": ["<0"]}, ["1"], "To compare, name the column"),
        ({"recode": {"x": {"mael": "M"}}}, ["male", "M"], "'mael' .* Did you mean 'male'"),
        ({"include": {"x": ["GBM", "mets"]}}, ["GBM", "met"], "'mets' .* Did you mean 'met'"),
        ({"recode": {"x": {">=65": "old"}}}, ["40", "70", "999"], "has 999, apart"),
        ({"include": {"x": ">90"}}, ["95", ">89"], "does not settle '>89' in row 3"),
        ({"include": {"x": ">9"}}, ["95", "high"], r'missing = \{ x = \["high"\] \}'),
        ({"include": {"x": [">=18", "<65"]}}, ["20", "70"], '">=18 and <65"'),
    ],
)
def test_what_a_study_names_must_be_clear(mends, cells, message, tmp_path):
    with pytest.raises(radstudy.RadstudyError, match=message):
        roster_of(tmp_path, cells, **mends)


def test_only_punctuation_is_ignored():
    for same in (
        ["Wild-type", "wildtype", "wild type", "WILD_TYPE"],
        ["St Mary's", "St. Marys", "St.Mary\u2019s"],
        ["1p/19q co-deleted", "1p19q codeleted"],
    ):
        assert len(set(map(category_key, same))) == 1
    different = (
        "IDH+ IDH- IDH + - 1.5T 15T 1-2 12 -1 1 I-II III <5 >5 5 .5 GBM GBM? ER-/PR+ ER+/PR-"
    )
    assert len(set(map(category_key, different.split()))) == len(different.split())


def test_a_model_that_knows_two_spellings_keeps_them_apart():
    known = ("Wild-type", "wildtype")
    assert [spelled_as(known, cell) for cell in ("WILDTYPE", "wild-type")] == [*known[::-1]]


def test_validate_adapt_and_extract_mend_too(study_of, tmp_path):
    model = radstudy.run(
        study_of({"site": ["a", "b"]}, site="site"), tmp_path / "out", jobs=1
    ).model
    mends = {"rename": {"Centre": "site", "F zero": "f0"}, "recode": {"y": {"yes": 1, "no": 0}}}
    study = study_of(
        {"Centre": ["c"], "y": ["yes", "no"]}, None, "new", site="site", missing=-999, **mends
    )
    table = pd.read_csv(tmp_path / "new.csv").rename(columns={"f0": "F zero"})
    table[["f1", "f2"]] = table[["f2", "f1"]]
    table.loc[0, "f3"] = -999
    table.to_csv(tmp_path / "new.csv", index=False)
    features = radstudy.extract(study)
    assert features["f0"].tolist() == table["F zero"].tolist()
    assert features["f3"].isna().sum() == 1
    assert radstudy.adapt(model, study, tmp_path / "c.radstudy").patients == {"c": 60}
    radstudy.validate(model, study, tmp_path / "tested", jobs=1)
    assert len(pd.read_csv(tmp_path / "tested/predictions.csv")) == 60
