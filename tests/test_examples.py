"""Every public function and class documents its parameters and result, and its example runs."""

import doctest
import inspect
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pytest
from builders import write_study
from dicom_builders import placed, write_series

import radstudy
from radstudy import extend
from radstudy.study.commands.demo import write_demo_cohort

PUBLIC = {
    name: thing
    for module in (radstudy, extend)
    for name in module.__all__
    if inspect.isfunction(thing := getattr(module, name)) or inspect.isclass(thing)
}
IMPORTED = {"radstudy": radstudy, "extend": extend, "np": np, "dataclass": dataclass}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The files that `help(radstudy)` says the examples start from."""
    folder, rng = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)
    write_demo_cohort(folder / "radstudy-demo", patients=16)
    for site in ("north", "south"):
        table = pd.DataFrame(rng.normal(size=(40, 6))).add_prefix("f")
        table = table.assign(site=site.title(), y=(table.f0 + rng.normal(size=40) > 0) * 1)
        table.to_csv(folder / f"{site}.csv", index=False)
        write_study(
            folder / f"{site}.toml",
            cohort={"table": f"{site}.csv", "site": "site", "feature_columns": "f*"},
            outcome={"label": {"column": "y", "positive": 1}},
            validation={"folds": 3, "repeats": 1},
        )
    radstudy.run(folder / "north.toml", folder / "north", jobs=1)
    voxels = np.arange(512, dtype=np.int16).reshape(8, 8, 8)
    write_series(folder / "export", voxels, placed("oblique", (2.0, 2.0, 2.0)), PatientID="1")
    return folder


@pytest.mark.parametrize("name", PUBLIC)
def test_the_parameters_and_result_are_documented(name):
    thing = PUBLIC[name]
    found = dict(re.findall(r"(\w+)\n-+\n(.*?)(?=\n\n\w+\n-+\n|\Z)", inspect.getdoc(thing), re.S))
    named = re.findall(r"\w+", " ".join(re.findall(r"^\S.*", found.get("Parameters", ""), re.M)))
    if name in ("Transform", "Predictor"):  # theirs is a keyword of the class statement
        assert named == ["kind"]
    else:
        taken = getattr(thing, "model_fields", None) or inspect.signature(thing).parameters
        assert sorted(named) == sorted(taken)
    assert "Returns" in found or inspect.isclass(thing)


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, folder, monkeypatch, forgotten):
    monkeypatch.chdir(folder)
    names = IMPORTED | {"Literal": Literal, name: PUBLIC[name], "__name__": "__main__"}
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, names, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed


def test_the_manuals_program_runs(folder, monkeypatch, capsys):
    page = (Path(__file__).parent.parent / "docs/how-to/python.md").read_text("utf-8")
    monkeypatch.chdir(folder / "radstudy-demo")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1].replace('"results"', '"driven"'), {})
    assert capsys.readouterr().out.endswith("Writing the report: 1 of 1\n")
