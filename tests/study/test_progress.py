"""What a web page needs of the commands: progress, cancelling, mappings and placed problems."""

import inspect
import os
import pickle
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import study_sections, write_study

import radstudy
from radstudy.runtime import pool
from radstudy.runtime.progress import cancellable
from radstudy.runtime.workers import Workers


class Stop(Exception):
    pass


def stopping_at(stage, count, error=Stop):
    def progress(name, done, total):
        if (name, done) == (stage, count):
            raise error("stop")

    return progress


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A study of a table, as a mapping whose paths start from the current folder."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 4)), columns=["f1", "f2", "f3", "f4"])
    table["sick"] = (table["f1"] + rng.normal(size=60) > 0).astype(int)
    table.rename_axis("id").to_csv("cases.csv")
    return {
        "cohort": {"table": Path("cases.csv"), "id": "id", "feature_columns": ("f*",)},
        "outcome": {"label": {"column": "sick", "positive": 1}},
        "model": {"learner": "logistic"},
        "validation": {"folds": 5, "repeats": 1},
    }


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if ".radstudy" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


def test_a_mapping_gives_what_its_file_gives(study, tmp_path):
    from_mapping = radstudy.run(study, "a", jobs=1)
    cohort = study["cohort"] | {"table": "cases.csv"}
    radstudy.run(write_study(tmp_path / "study.toml", **study | {"cohort": cohort}), "b", jobs=1)
    assert files_in("a") == files_in("b")
    assert radstudy.check(study).problems == []
    assert radstudy.extract(study).shape == (60, 5)
    assert radstudy.predict(from_mapping.model, study)["score"].count() == 60


def test_a_cancelled_run_leaves_earlier_results_whole_and_then_resumes(study):
    radstudy.run(study, "out", jobs=1)
    earlier, changed = files_in("out"), study | {"seed": 1}
    for stage, count in (("Validating", 3), ("Writing the report", 0)):
        told = []

        def progress(*now, told=told, stop=stopping_at(stage, count)):  # noqa: B008
            told.append(now)
            stop(*now)

        with pytest.raises(Stop):
            radstudy.run(changed, "out", jobs=1, progress=progress)
        assert files_in("out") == earlier
    assert [now[1:] for now in told if now[0] == "Validating"] == [(3, 5), (4, 5), (5, 5)]
    radstudy.run(changed, "out", jobs=1)
    radstudy.run(changed, "afresh", jobs=1, cache=False)
    assert files_in("out") == files_in("afresh") != earlier


def test_a_cancel_is_never_taken_for_a_problem_of_the_study(demo_cohort):
    with pytest.raises(radstudy.RadstudyError, match=r"^stop$"):
        progress = stopping_at("Checking", 1, radstudy.RadstudyError)
        radstudy.check(demo_cohort, jobs=1, cache=False, progress=progress)


def test_a_cancel_ends_a_worker_in_the_middle_of_its_work(monkeypatch, tmp_path):
    monkeypatch.setattr(pool, "_SECONDS_WORTH_SHARING", 0)
    caller, beats = os.getpid(), tmp_path / "beats"

    def work(_):
        for _ in range(1 if os.getpid() == caller else 10_000):
            time.sleep(0.05)
            if os.getpid() != caller:
                with beats.open("a") as file:
                    file.write(".")

    def progress(*_):
        if beats.exists():
            raise Stop

    with pytest.raises(Stop):
        cancellable(lambda progress: Workers(2).map(work, range(2000), ""))(progress=progress)
    heard = beats.read_text()
    time.sleep(0.3)
    assert beats.read_text() == heard


def test_a_callback_hears_only_its_own_command(study):
    told = []
    with suppress(Stop):
        radstudy.run(
            study, "out", progress=lambda *now: told.append(now) or stopping_at(*now[:2])(*now)
        )
    Workers(1).map(str, range(3), "Later work")
    assert told == [("Validating", 0, 5)]


def test_a_faulty_setting_gives_its_key(study):
    with pytest.raises(radstudy.RadstudyError) as raised:
        radstudy.check(study | {"seed": -1, "validation": {"folds": "many"}})
    error = pickle.loads(pickle.dumps(raised.value))  # as it leaves a worker
    assert [(one.cases, one.key) for one in error.problems] == [
        ((), "seed"),
        ((), "validation.folds"),
    ]
    assert str(error).splitlines() == ["2 problems:", *(f"  {p.message}" for p in error.problems)]


def test_check_and_run_give_each_problem_its_cases_and_key(demo_cohort, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study, sheet = study_sections(demo_cohort), pd.read_csv(demo_cohort.with_name("clinical.csv"))
    sheet["scan"] = sheet["outline"] = sheet["case_id"]
    sheet.loc[[1, 2], "scan"] = sheet.loc[5, "outline"] = "absent"
    sheet.to_csv("cases.csv", index=False)
    study["cohort"] |= {"table": "cases.csv", "clinical": ["age", "weight"], "site": "centre"}
    study["images"]["flair"] = study["images"]["flair"].replace("{id}", "{scan}")
    study["mask"]["path"] = study["mask"]["path"].replace("{id}", "{outline}")
    problems = radstudy.check(study, jobs=1).problems
    assert {one.key: one.cases for one in problems} == {
        "cohort.site": (),
        "cohort.clinical": (),
        "images.flair": ("synthetic-002", "synthetic-003"),
        "mask": ("synthetic-006",),
    }
    with pytest.raises(radstudy.RadstudyError) as raised:
        radstudy.run(study, "out", jobs=1)
    assert [vars(one) for one in raised.value.problems] == [vars(one) for one in problems]


def test_every_command_that_has_workers_can_be_cancelled():
    commands = filter(inspect.isfunction, (getattr(radstudy, name) for name in radstudy.__all__))
    for command in commands:
        if "jobs" in (taken := inspect.signature(command).parameters):
            assert "progress" in taken, command
            assert command.__code__ is cancellable(print).__code__, command
