"""ComBat, fitted and applied, beside neuroCombat. The tables are simulated, with four sites."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import ask_peer, cpu_seconds, print_ratio, python_peer

from radstudy.cohort.outcomes import Binary
from radstudy.cohort.table import Column
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.steps.combat import Combat


def simulated(cases, features):
    rng, rows = np.random.default_rng(0), np.arange(cases)
    shift, scale = rng.normal(size=(4, features)), rng.uniform(0.5, 2, (4, features))
    values = shift[rows % 4] + scale[rows % 4] * rng.normal(size=(cases, features))
    columns = tuple(Column(f"f{n}", "table") for n in range(features))
    return Dataset(Cases(values, (rows % 4).astype(str)), columns, Binary(rows < cases / 2), rows)


def harmonise(data, prior):
    return Combat(prior=prior).fit(data, 0).apply(data.cases)


if __name__ == "__main__":
    peer = python_peer("neurocombat", "3.12", "neuroCombat==0.2.12", "numpy<2", "pandas<3")
    for cases, features in ((240, 107), (600, 1000)):
        data = simulated(cases, features)
        with TemporaryDirectory() as folder:
            np.savez(table := Path(folder) / "table.npz", values=data.values, site=data.site)
            for prior in ("parametric", "non-parametric"):
                theirs = ask_peer(peer, Path(__file__).with_name("combat_peer.py"), table, prior)
                ours = cpu_seconds(partial(harmonise, data, prior))
                print_ratio(
                    f"ComBat, {prior}, {cases} x {features}", "neuroCombat", theirs, ours, 2
                )
