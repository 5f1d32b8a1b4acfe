import json
import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of reference values and real data, which is not part of the project."""
    folder = os.environ.get("RADSTUDY_TEST_DATA")
    if not folder:
        pytest.skip("needs reference data: set RADSTUDY_TEST_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def expected(shared):
    """R's answers, by entry."""
    entries = json.loads((shared / "reference/statistics/expected.json").read_text())
    return {name: entry.get("value") for name, entry in entries.items()}


@pytest.fixture(scope="session")
def demo_cohort(tmp_path_factory):
    """The study file of a small demo cohort. Tests must not change its folder's files."""
    from radstudy.study.demo import write_demo_cohort

    return write_demo_cohort(tmp_path_factory.mktemp("demo"), patients=24)
