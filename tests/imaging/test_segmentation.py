"""Draft masks: the graph against brute force, analytic tumours, and the experts of BraTS."""

import nibabel
import numpy as np
import pytest
import SimpleITK
from heads import distance_from

import radstudy
from radstudy import RadstudyError
from radstudy.imaging.images.grid import Grid, Image, bounding_box
from radstudy.imaging.images.nifti import write_nifti
from radstudy.imaging.images.read import read_image
from radstudy.imaging.segmentation.graph import columns, optimal_surface


def dice(first, second):
    return 2 * np.count_nonzero(first & second) / (first.sum() + second.sum())


def box_round(region, margins):
    box = bounding_box(region)
    first = [max(part.start - margin, 0) for part, margin in zip(box, margins, strict=True)]
    last = [min(p.stop + m, n) - 1 for p, m, n in zip(box, margins, region.shape, strict=True)]
    return [*first[::-1], *last[::-1]]


def ring_tumour(spacing=(1.0, 1.0, 1.0)):
    """T1 with contrast, FLAIR and the true labels, in a textured brain."""
    from scipy.ndimage import gaussian_filter

    grid = Grid.upright(
        tuple(int(mm / s) for mm, s in zip((90, 100, 110), spacing, strict=True)), spacing
    )
    reach = distance_from((62, 48, 44), grid, radii=(17, 14, 12))
    brain = distance_from((54, 50, 44), grid, radii=(50, 46, 42)) < 1
    labels = np.select([reach < 0.7, reach < 1, reach < 1.5], [1, 4, 2])
    rng = np.random.default_rng(0)
    texture = gaussian_filter(rng.normal(size=grid.shape), 2 / np.array(spacing))
    scans = [
        (np.take(levels, labels) + 20 * texture / texture.std() + rng.normal(0, 8, grid.shape))
        * brain
        for levels in ([400, 220, 370, 0, 800], [300, 420, 560, 0, 480])
    ]
    return Image(scans[0], grid), Image(scans[1], grid), labels


def test_no_change_of_a_surface_lowers_its_cost():
    rng = np.random.default_rng(0)
    directions, pairs = columns()
    gain = (rng.normal(size=(len(directions), 8)) + np.linspace(2, -2, 8)).round(2)
    gain[:, 0], gain[:, -1] = 50, -50
    crossing, bending = rng.random(gain.shape).round(2), np.full(8, 0.2)

    def cost(counts):
        inside = np.arange(8) < counts[:, None]
        crossed = crossing[np.arange(len(counts)), counts - 1].sum()
        return crossed - gain[inside].sum() + 0.2 * np.abs(np.diff(counts[pairs])).sum()

    best = optimal_surface(gain, crossing, bending)
    for centre in directions[::3]:
        for width, step in ((0.9999, 1), (0.9999, -1), (0.97, 1), (0.97, -1)):
            changed = (best + step * (directions @ centre > width)).clip(1, 7)
            assert cost(changed) >= cost(best) - 1e-9


@pytest.mark.parametrize("settings", [{}, {"threshold": 600}, {"method": "threshold"}])
@pytest.mark.parametrize("spacing", [(1.0, 1.0, 1.0), (3.0, 0.8, 0.8)])
def test_a_ring_tumour_gets_its_three_labels(spacing, settings):
    scan, flair, truth = ring_tumour(spacing)
    core = np.isin(truth, (1, 4))
    box = box_round(core, np.ceil(4 / np.array(spacing)).astype(int))
    found = radstudy.segment(scan, box, flair=flair, **settings).voxels
    assert dice(np.isin(found, (1, 4)), core) > 0.93
    assert min(dice(found == label, truth == label) for label in (1, 2, 4)) > 0.85


def test_the_scale_of_the_scanner_changes_nothing():
    scan, _, truth = ring_tumour()
    box = box_round(truth == 4, (4, 4, 4))
    scored = Image((scan.voxels - 400) / 80, scan.grid)
    assert dice(*(radstudy.segment(image, box).voxels > 0 for image in (scan, scored))) > 0.995


def test_the_held_out_half_of_brats_reaches_its_dice(shared):
    rng, scores = np.random.default_rng(1), []
    for path in sorted(shared.glob("data/brats/*/*_seg.nii.gz"))[1::2]:
        core = np.isin(read_image(path).voxels, (1, 4))
        scan = path.with_name(path.name.replace("seg", "t1ce"))
        found = radstudy.segment(scan, box_round(core, rng.integers(2, 7, 3)))
        scores.append(dice(found.voxels > 0, core))
    assert len(scores) == 12
    assert np.mean(scores) >= 0.85


def test_a_cystic_metastasis_keeps_its_rim_and_its_size_whatever_the_margin(shared):
    scan = read_image(shared / "data/metastasis/AURORA-MET_t1ce.nii.gz")
    core = read_image(shared / "data/metastasis/AURORA-MET_seg.nii.gz").voxels == 2
    assert box_round(core, [4] * 3) == [69, 32, 48, 114, 100, 106]
    found = [radstudy.segment(scan, box_round(core, [margin] * 3)).voxels for margin in (2, 4, 6)]
    volumes = [np.count_nonzero(labels) for labels in found]
    assert max(volumes) < 1.03 * min(volumes)
    for labels in found:
        assert dice(labels > 0, core) > 0.93
        assert np.median(scan.voxels[labels == 4]) > 2 * np.median(scan.voxels[labels == 1])


@pytest.mark.parametrize("rim", [400, 500])
@pytest.mark.parametrize("margin", [2, 6])
def test_a_dark_tumour_follows_the_scan_and_not_the_box(rim, margin):
    scan, _, truth = ring_tumour()
    reach = distance_from((62, 48, 44), scan.grid, radii=(17, 14, 12))
    plain = scan.voxels - np.take([0, -180, -30, 0, 400], truth)
    dark = Image(plain + np.select([reach < 0.9, reach < 1], [-200, rim - 400]), scan.grid)
    core = reach < (1 if rim > 400 else 0.9)
    found = radstudy.segment(dark, box_round(core, [margin] * 3)).voxels
    assert dice(found > 0, core) > 0.9
    assert (found == 4).any() == (rim > 400)


def test_the_mask_opens_on_its_scan_in_other_software(tmp_path):
    scan, _, truth = ring_tumour((3.0, 0.8, 0.8))
    affine = np.array([[0, -0.8, 0.3, 20], [0.8, 0, 0, -7], [0, 0.08, 3, 5], [0, 0, 0, 1]])
    nibabel.save(nibabel.Nifti1Image(scan.voxels.T, affine), tmp_path / "scan.nii")
    box = box_round(truth == 4, (1, 4, 4))
    radstudy.segment(tmp_path / "scan.nii", box, tmp_path / "a.1.nii.gz")
    ours, theirs = (SimpleITK.ReadImage(tmp_path / name) for name in ("a.1.nii.gz", "scan.nii"))
    assert ours.IsSameImageGeometryAs(theirs, 1e-4, 1e-4)
    assert ours.GetPixelID() == SimpleITK.sitkUInt8
    assert dice(SimpleITK.GetArrayFromImage(ours) == 4, truth == 4) > 0.85
    assert (tmp_path / "a.1.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("box", "settings", "message"),
    [
        (None, {}, "needs a FLAIR scan as well"),
        (None, {"threshold": 600}, "needs a box"),
        (None, {"flair": "scan.nii.gz", "views": 2}, "views must be 1 or 3"),
        (None, {"approve": ["1"]}, "goes with a study file"),
        ([40, 30, 30, 80, 60, 60], {"t2": "scan.nii.gz"}, "'t2' goes with the method"),
        ([1, 2, 3], {}, "six whole numbers"),
        ([40, 30, 30, 110, 60, 60], {}, "from 40 to 110 in X, but the image from 0 to 109"),
        ([0, 0, 0, 5, 5, 5], {}, "holds no tissue"),
        ([40, 30, 30, 80, 60, 60], {"threshold": 5000}, "no voxel in the box reaches 5000"),
        ([40, 30, 30, 80, 60, 60], {"method": "grph"}, "Did you mean 'graph'"),
        ([40, 30, 30, 80, 60, 60], {"output": "scan.nii.gz"}, "one of its inputs"),
        ([40, 30, 30, 80, 60, 60], {"output": "mask.png"}, "must end in .nii.gz"),
    ],
)
def test_bad_requests_are_named(tmp_path, monkeypatch, box, settings, message):
    monkeypatch.chdir(tmp_path)
    write_nifti(ring_tumour((1.0, 1.0, 1.0))[0], tmp_path / "scan.nii.gz")
    with pytest.raises(RadstudyError, match=message):
        radstudy.segment("scan.nii.gz", box, **settings)
