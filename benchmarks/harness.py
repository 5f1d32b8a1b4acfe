"""What every benchmark shares: peers in their own environments, timing, and the ratio table."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

PEERS = Path(os.environ.get("RADSTUDY_PEERS", Path.home() / ".cache" / "radstudy-peers"))
ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    ),
    "1",
)


def data_folder() -> Path:
    if "RADSTUDY_TEST_DATA" not in os.environ:
        sys.exit("Set RADSTUDY_TEST_DATA to the folder of reference data.")
    return Path(os.environ["RADSTUDY_TEST_DATA"]).resolve()


def python_peer(name: str, version: str, *requirements: str) -> Path:
    """The interpreter of a peer's own environment, which uv makes on first use."""
    folder = PEERS / name
    if not (folder / "ready").exists():
        # uv finds an interpreter of that version on PATH.
        subprocess.run(["uv", "venv", "-q", "--clear", "--python", version, folder], check=True)
        subprocess.run(
            ["uv", "pip", "install", "-q", "--python", folder, *requirements], check=True
        )
        (folder / "ready").touch()
    return folder / "bin" / "python"


def r_peer() -> Path:
    """Rscript with glmnet and ranger, which micromamba installs from conda-forge on first use."""
    folder = PEERS / "r"
    if not (folder / "ready").exists():
        command = ["micromamba", "create", "-qy", "-p", str(folder), "-c", "conda-forge"]
        subprocess.run([*command, "r-glmnet", "r-ranger"], check=True)
        (folder / "ready").touch()
    return folder / "bin" / "Rscript"


def ask_peer(*command, **environment):
    """Run a peer's script on one thread. Its last line of output is its answer, as JSON."""
    finished = subprocess.run(
        command,
        env=os.environ | ONE_THREAD | environment,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(finished.stdout.splitlines()[-1])


def cpu_seconds(work, repeats: int = 3, warm_up: bool = True) -> float:
    """The least CPU time that `work()` takes."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def print_ratio(job: str, peer: str, theirs: float, ours: float, target: float) -> None:
    """One row of the Markdown table that `run.py` begins."""
    ratio = theirs / ours
    verdict = "met" if ratio >= target else "missed"
    cells = [
        job,
        peer,
        f"{theirs:.3g} s",
        f"{ours:.3g} s",
        f"{ratio:.1f}x",
        f"{target:g}x {verdict}",
    ]
    print("|", " | ".join(cells), "|", flush=True)
