import numpy as np
import pandas as pd
import pytest
from builders import write_study


@pytest.fixture
def study_of(tmp_path):
    """Writes a study of 60 cases. A given column's values repeat down the sheet."""

    def write(columns, outcome=None, name="study", **cohort):
        rng = np.random.default_rng(0)
        table = pd.DataFrame(rng.normal(size=(60, 4)).round(4)).add_prefix("f")
        table = table.assign(id=range(970, 1030), y=(table.f0 + rng.normal(size=60) > 0) * 1)
        table = table.assign(days=rng.integers(30, 900, 60))
        for column, values in columns.items():
            table[column] = np.resize(np.array(values, dtype=object), 60)
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        return write_study(
            tmp_path / f"{name}.toml",
            cohort={"table": f"{name}.csv", "id": "id", "feature_columns": "f?"} | cohort,
            outcome=outcome or {"label": {"column": "y", "positive": 1}},
            validation={"repeats": 1},
        )

    return write
