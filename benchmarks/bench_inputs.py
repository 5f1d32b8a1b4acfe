"""Reading images and tables, and checking a cohort."""

import tempfile
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import SimpleITK
from harness import cpu_seconds, data_folder, print_ratio

import radstudy
from radstudy.cohort.sheets import read_sheet, write_sheet
from radstudy.imaging.images.dicom import files
from radstudy.imaging.images.read import read_image

CHECK_BUDGET = 0.1  # seconds for each patient


def images(data):
    paths = sorted(data.glob("brats/*/*_flair.nii.gz"))
    ours = cpu_seconds(lambda: [read_image(path).grid for path in paths])
    for peer, read in (
        ("SimpleITK", lambda path: SimpleITK.ReadImage(path).GetSize()),
        ("nibabel", lambda path: np.asarray(nibabel.load(path).dataobj).shape),
    ):
        theirs = cpu_seconds(lambda read=read: [read(path) for path in paths])
        print_ratio(f"Read {len(paths)} BraTS volumes", peer, theirs, ours, 2)

    folder = data / "formats/mr_rtstruct_STS_001/image"
    names = SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames
    theirs = cpu_seconds(lambda: SimpleITK.ReadImage(names(str(folder))))
    ours = cpu_seconds(lambda: (files._describe.cache_clear(), read_image(folder)))
    print_ratio("Read a DICOM series of 59 slices", "SimpleITK", theirs, ours, 2)


def tables(scratch):
    names, path = [f"f{n}" for n in range(20_000)], scratch / "wide.csv"
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(300, len(names))), columns=names)

    def once(work):
        return cpu_seconds(work, repeats=1, warm_up=False)

    theirs = once(lambda: frame.to_csv(path, index=False))
    print_ratio(
        "Write 300 x 20,000 features", "pandas", theirs, once(lambda: write_sheet(frame, path)), 2
    )
    theirs = once(lambda: pd.read_csv(path))
    print_ratio(
        "Read 300 x 20,000 features",
        "pandas",
        theirs,
        once(lambda: read_sheet(path).matrix(names)),
        2,
    )


def check(data, scratch):
    study = radstudy.init(data / "brats", output=scratch / "study.toml").path
    study.write_text(study.read_text().replace('"status" }', '"status", value = "dead" }'))
    ours = cpu_seconds(lambda: radstudy.check(study, jobs=1, cache=False)) / 24
    print_ratio("Check a BraTS patient, 2 sequences", "the budget", CHECK_BUDGET, ours, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        images(data_folder() / "data")
        tables(Path(scratch))
        check(data_folder() / "data", Path(scratch))
