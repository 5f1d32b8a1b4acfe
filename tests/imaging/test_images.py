import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK

import radstudy
from radstudy.imaging.images.grid import Grid, Image, mapped
from radstudy.imaging.images.resample import resample, respaced


@pytest.fixture
def scan(demo_cohort):
    return [demo_cohort.parent / f"images/synthetic-001_{name}.nii.gz" for name in ("t1ce", "seg")]


@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_every_format_and_storage_order_gives_the_same_features(scan, tmp_path, ending):
    turned = SimpleITK.DICOMOrient(SimpleITK.ReadImage(scan[0]), "SLA")
    SimpleITK.WriteImage(turned, tmp_path / f"image{ending}")
    features = radstudy.extract(tmp_path / f"image{ending}", scan[1], labels=[1, 4])
    pd.testing.assert_series_equal(features, radstudy.extract(*scan, labels=[1, 4]), rtol=1e-6)


def test_images_in_memory_give_the_same_features(scan):
    features = radstudy.extract(SimpleITK.ReadImage(scan[0]), nibabel.load(scan[1]), labels=2)
    pd.testing.assert_series_equal(features, radstudy.extract(*scan, labels=2))


def test_zscore_is_taken_within_the_brain(scan):
    image, mask = (nibabel.load(path).get_fdata() for path in scan)
    brain = image[image > 0]
    features = radstudy.extract(*scan, labels=4, normalize="zscore")
    assert features.stat_mean == pytest.approx(
        (image[mask == 4].mean() - brain.mean()) / brain.std()
    )


def test_an_unstripped_head_is_not_normalised(shared):
    head = nibabel.load(shared / "data/raw_head/TCGA-FG-6692_t1ce.nii.gz")
    mask = np.zeros(head.shape, np.uint8)
    mask[100:110, 100:110, 10:12] = 1
    with pytest.raises(radstudy.RadstudyError, match="not skull-stripped"):
        radstudy.extract(head, nibabel.Nifti1Image(mask, head.affine), normalize="zscore")


def test_a_truncated_file_is_refused(scan, tmp_path):
    (tmp_path / "cut.nii.gz").write_bytes(scan[0].read_bytes()[:-500])
    with pytest.raises(radstudy.RadstudyError, match=r"cut\.nii\.gz: it is cut short"):
        radstudy.extract(tmp_path / "cut.nii.gz", scan[1], labels=4)


def test_resampling_reproduces_a_ramp_in_patient_space():
    def ramp(grid):
        return (mapped(grid.affine, np.argwhere(np.ones(grid.shape))) @ [1, 2, 3]).reshape(
            grid.shape
        )

    grid = Grid.upright((8, 9, 10), (3.0, 0.7, 0.8))
    target = respaced(grid, np.ones(3))
    assert target.shape == (24, 7, 8)
    inner = (slice(2, -2),) * 3
    values = resample(Image(ramp(grid), grid), target, "linear")
    np.testing.assert_allclose(values[inner], ramp(target)[inner])
