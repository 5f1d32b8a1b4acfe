"""Outcomes and predictors from real and awkward sheets."""

import numpy as np
import pandas as pd
import pytest

from radstudy import RadstudyError
from radstudy.cohort.case_list import read_case_list
from radstudy.cohort.outcomes import Binary, Survival
from radstudy.cohort.predictors import sheet_predictors, table_predictors, values_of
from radstudy.cohort.repeats import probable_repeats
from radstudy.cohort.settings import CohortSettings, OutcomeSettings
from radstudy.cohort.table import Column, FeatureTable
from radstudy.statistics.outcomes.base import read_outcome, with_known_outcome
from radstudy.statistics.outcomes.copies import outcome_copies

DEAD = {"column": "status", "value": "dead"}
DATES = {"start": "start", "end": "end"}


def load(path, cohort=None, **outcome):
    cohort, outcome = CohortSettings(table=path.name, **cohort or {}), OutcomeSettings(**outcome)
    case_list = with_known_outcome(read_case_list(cohort, path.parent), outcome)
    return case_list, read_outcome(case_list.sheet, outcome)


@pytest.fixture
def sheet(tmp_path):
    def write(*lines, name="sheet.csv"):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "column", "censored"),
    [
        ("brats2019_survival_data.csv", "Survival", [361, 1029]),
        ("brats2020_survival_info.csv", "Survival_days", [361]),
    ],
)
def test_the_brats_sheets_have_their_living_censored(name, column, censored, shared):
    path = shared / "data/tables/brats" / name
    case_list, outcome = load(path, time=column, event="all")
    assert outcome.time[~outcome.event].tolist() == censored
    written = pd.read_csv(path)[column]
    assert (len(case_list.ids), len(case_list.excluded)) == (written.count(), written.isna().sum())


def test_the_upenn_sheet_has_its_times_in_two_columns(shared):
    folder = shared / "data/tables/upenn-gbm"
    times = ["Survival_from_surgery_days_UPDATED", "Survival_Censor"]
    event = {"column": "Survival_Status", "value": "Deceased"}
    path = folder / "UPENN-GBM_clinical_info_v2.1.csv"
    with pytest.raises(RadstudyError, match="'Deceased - uncertain date of death' in row"):
        load(path, time=times, event=event)
    censored = ["Alive", "Lost to Follow-up", "Deceased - uncertain date of death"]
    case_list, outcome = load(path, {"id": "ID"}, time=times, event=event | {"censored": censored})
    assert (len(case_list.ids), outcome.event.sum()) == (671, 644)
    baseline = pd.read_csv(folder / "outcomes_baseline.csv")
    rows = [case_list.ids.index(case) for case in baseline.SubjectID]
    np.testing.assert_array_equal(outcome.time[rows], baseline.time_days)
    np.testing.assert_array_equal(outcome.event[rows], baseline.event)
    event["value"] = ["Deceased", "Deceased - uncertain date of death"]
    assert load(path, time=times, event=event)[1].event.sum() == 647


def test_the_ucsf_sheet_has_six_probable_repeats(shared):
    path = shared / "data/tables/ucsf-pdgm/UCSF-PDGM-metadata_v2.csv"
    case_list, outcome = load(
        path, {"id": "PatientID"}, time="OS", event={"column": "1-dead 0-alive", "value": 1}
    )
    assert case_list.excluded == {"UCSF-PDGM-0169": "no OS"}  # one of the sheet's 251 deaths
    assert (len(case_list.ids), outcome.event.sum()) == (500, 250)
    (warning,) = probable_repeats(case_list, CohortSettings(table=""), outcome)
    pairs = [(138, 429), (175, 396), (181, 409), (278, 431), (289, 391), (315, 433)]
    assert f": {', '.join(f'UCSF-PDGM-0{a} and UCSF-PDGM-0{b}' for a, b in pairs)}. " in warning


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        (["1", "0", "1.0"], 1),
        (["2", "1", "2"], "2"),
        (["Dead", "Alive", " dead."], "dead"),
        (["1:DECEASED", "0:LIVING", "1:DECEASED"], "1:DECEASED"),
        (["tumour", "lost", "other"], ["tumour", "other"]),
        (["TRUE", "FALSE", "True"], True),
    ],
)
def test_the_study_file_names_the_event(cells, value, sheet):
    path = sheet("days,status", *(f"5,{cell}" for cell in cells), "6,Unknown", "7,", ",1")
    case_list, outcome = load(path, time="days", event={"column": "status", "value": value})
    assert outcome.event.tolist() == [True, False, True]
    assert case_list.excluded == {"4": "no status", "5": "no status", "6": "no days"}


@pytest.mark.parametrize("order", [1, -1])
def test_death_and_follow_up_may_be_named_in_either_order(order, sheet):
    path = sheet(
        "days_to_death,days_to_follow_up,status", "300,120,dead", "[Not Applicable],90,alive"
    )
    _, outcome = load(path, time=["days_to_death", "days_to_follow_up"][::order], event=DEAD)
    assert outcome.time.tolist() == [300, 90]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["a,5,,dead", "b,-3,,dead"], "case b: the survival time is negative in row 3"),
        (
            ["a,5,,dead", "b,9,,alive"],
            "case b: the status is censored, but death is filled in in row 3",
        ),
        (["a,5,8,dead", "b,,9,alive"], "case a: seen is later than death in row 2"),
        (["a,5,,dead", "b,ALIVE (9 days later),,dead"], "case b: the status .* in row 3"),
        (["a,5,,dead", "A,6,,dead"], "duplicate id: 'a' in row 2, 'A' in row 3"),
        (["a,5,,dead", "b,>89,,dead"], "'>89' in row 3"),
        (["a,5,,dead", "b,,6,deceased"], "'deceased' in row 3, which would count as censored"),
        (["a,5,,dead", "b,,6,daed"], "'daed' in row 3, which would count as censored"),
        (["a,5,,dead", "Total,5,,"], "row 3 .'total'. is a summary"),
    ],
)
def test_faults_are_listed_by_row(lines, message, sheet):
    with pytest.raises(RadstudyError, match=message):
        load(
            sheet("id,death,seen,status", *lines), {"id": "id"}, time=["death", "seen"], event=DEAD
        )


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%d-%b-%Y",
        "%B %d, %Y",
        "%Y%m%d",
        "%d%b%Y",
        "%Y-%m-%dT10:30:00Z",
        "%m/%d/%Y 9:05 PM",
    ],
)
def test_dates_in_any_spelling(spelling, sheet):
    pairs = pd.to_datetime(["2019-02-01", "2020-03-04", "2019-12-05", "2020-01-25"]).strftime(
        spelling
    )
    path = sheet("start;end", ";".join(pairs[:2]), ";".join(pairs[2:]))
    assert load(path, time=DATES, event="all")[1].time.tolist() == [397, 51]


def test_ambiguous_dates_are_refused_until_their_order_is_given(sheet):
    path = sheet("start,end", "01/02/2020,01/03/2020")
    with pytest.raises(RadstudyError, match="ambiguous, such as '01/02/2020' in row 2"):
        load(path, time=DATES, event="all")
    assert load(path, time=DATES | {"order": "day-first"}, event="all")[1].time == 29
    assert (
        load(path, time=DATES | {"order": "month-first"}, event="all", unit="weeks")[1].time
        == 1 / 7
    )
    with pytest.raises(RadstudyError, match="all in one order"):
        load(sheet("start,end", "13/02/2020,02/14/2020"), time=DATES, event="all")


def test_categories_have_one_spelling_and_a_new_one_is_named(sheet):
    cohort = CohortSettings(table="sheet.csv", clinical="sex", site="site")
    case_list = read_case_list(
        cohort, sheet("Sex,site", "F,North", "m,north", "f,North", "NA,South").parent
    )
    table = sheet_predictors(case_list, cohort, ())
    assert table.columns[0].categories == ("F", "m")
    np.testing.assert_array_equal(table.values[:, 0], [0, 1, 0, np.nan])
    assert case_list.sites(cohort) == ["North"] * 3 + ["South"]
    with pytest.raises(RadstudyError, match="'X' in row 3, which the model has never seen"):
        values_of(
            read_case_list(cohort, sheet("sex,site", "M,a", "X,a").parent).sheet, table.columns[0]
        )


def test_pyradiomics_provenance_is_no_feature_and_padding_is_named(sheet):
    cohort = CohortSettings(table="", id="id", feature_tables="f.csv")
    header = (
        ",Image,Mask,id,diagnostics_Versions_Numpy,diagnostics_Image_Mean,original_firstorder_Mean"
    )
    folder = sheet(
        header, "0,a.nii,b.nii,100,1.26,5,1.5", "1,c.nii,d.nii,7,1.26,6,2.5", name="f.csv"
    ).parent
    (table,), absent = table_predictors(["7", "100", "9"], cohort, folder)
    assert [column.name for column in table.columns] == ["original_firstorder_Mean"]
    np.testing.assert_array_equal(table.values[:, 0], [2.5, 1.5, np.nan])
    assert absent == ["9"]
    with pytest.raises(RadstudyError, match="only by padding with zeros: it has '7' for '007'"):
        table_predictors(["007", "100"], cohort, folder)


@pytest.mark.parametrize("share", [0.04, 0.5])
def test_copies_of_the_outcome_are_found_and_honest_predictors_are_not(share):
    rng = np.random.default_rng(0)
    event, time = rng.random(400) < share, rng.exponential(400, 400).round()
    columns = {f"noise{n}": rng.normal(size=400) for n in range(300)}
    columns |= {"strong": event + 0.7 * rng.normal(size=400), "rare": np.arange(400) == 3}
    of_event = {
        "recoded": 2 - event,
        "blurred": event + 0.05 * rng.normal(size=400),
        "only if dead": np.where(event, rng.normal(size=400), np.nan),
    }
    of_time = {"months": (time / 30.4).round(1), "class": np.digitize(time, [300, 450])}
    columns |= of_event | of_time
    table = FeatureTable(
        (), tuple(Column(name, "table") for name in columns), np.column_stack([*columns.values()])
    )
    assert outcome_copies(table, Binary(event)) == [*of_event]
    assert outcome_copies(table, Survival(time, event)) == [*of_event, *of_time]
