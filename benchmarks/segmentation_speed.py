"""Time and memory of `radstudy segment` on stripped cases: `segmentation_speed.py [THREADS]`.

Each run is the whole command, from start-up to the written mask. Run nothing else meanwhile.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import data_folder

CASES = {"Brats18_CBICA_ABM_1": "a tumour of 40 mL", "Brats18_CBICA_APY_1": "a tumour of 180 mL"}


def measured(command):
    """Seconds of wall time and of CPU, and the peak in GB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The command failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak / 1e9


def main(threads="2"):
    os.environ.setdefault("RADSTUDY_WEIGHTS", str(data_folder() / "models/brats17"))
    print("| Case | Views | Wall time | CPU time | Peak memory |\n" + "|---" * 5 + "|")
    for case, title in CASES.items():
        t1ce, flair = (
            data_folder() / f"data/brats/{case}/{case}_{name}.nii.gz" for name in ("t1ce", "flair")
        )
        for views in ("1", "3"):
            with tempfile.TemporaryDirectory() as folder:
                command = [sys.executable, "-m", "radstudy", "segment", t1ce, "--flair", flair]
                command += ["--views", views, "--jobs", threads, "-o", Path(folder, "mask.nii.gz")]
                wall, cpu, peak = measured(command)
            print(f"| {title} | {views} | {wall:.1f} s | {cpu:.1f} s | {peak:.2f} GB |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
