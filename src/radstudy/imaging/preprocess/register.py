"""Finds the rigid motion between two scans of any contrast, and judges it."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from radstudy.imaging.images.grid import Grid, Image, bounding_box, mapped
from radstudy.imaging.images.resample_itk import to_itk
from radstudy.imaging.preprocess.agreement import EdgeAgreement, tissue_moments
from radstudy.imaging.preprocess.itk import one_thread
from radstudy.imaging.preprocess.stripped import foreground, is_stripped, why_not_stripped
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.storable import Storable

_MARGIN = 8.0  # mm of background that are kept round a stripped brain
_RADIUS = 60.0  # mm: at this distance from the centre, a rotation is weighed against a shift
_NO_MOTION = 0.1  # mm, which is less than can be measured
_TURNS = (-0.5, 0.0, 0.5)  # radians about each axis, from which a poor result is sought again
_SAME_OUTLINE = 0.001  # of the brain's voxels; a shift of 0.1 mm changes more
_NUDGE = 2.0  # mm
_SLIGHT_GAIN, _CLEAR_GAIN = 1.04, 1.25  # in agreement
# Right results on real scans reached 0.27 or more; another patient's scan falls below 0.2.
SOUND_AGREEMENT, CHANCE_AGREEMENT = 0.2, 0.04


@dataclass(frozen=True)
class _Level:
    voxel: float  # mm
    samples: int
    first_step: float  # mm
    last_step: float


_COARSE = _Level(4.0, 5_000, 4.0, 0.2)
_FINER = (_Level(2.0, 15_000, 1.0, 0.05), _Level(1.0, 30_000, 0.25, 0.02))


@dataclass(frozen=True, eq=False)
class Registration(Storable, kind="registration"):
    motion: Floats  # the affine from points of the moving scan to those of the fixed one
    agreement: float  # see `EdgeAgreement`


def register(fixed: Image, moving: Image, sound: float = SOUND_AGREEMENT) -> Registration:
    """Maximise Mattes mutual information from coarse to fine. Every run gives the same result.

    A result whose agreement is less than `sound` is sought again from further starts.
    """
    if is_stripped(moving) and not is_stripped(fixed):
        # Samples must be drawn where both scans have content: within the stripped brain.
        backwards = register(moving, fixed, sound)
        return Registration(np.linalg.inv(backwards.motion), backwards.agreement)
    with one_thread():
        pair = _Pair(fixed, moving)
        best = pair.best_from(turns=(0.0,))
        if best.agreement < sound:
            best = max(best, pair.best_from(_TURNS), key=lambda found: found.agreement)
    if pair.share_outline:  # other software has registered them, so it must be clearly beaten
        unmoved = pair.judge.of(moving)
        if best.agreement < _CLEAR_GAIN * unmoved:
            return Registration(np.eye(4), unmoved)
    if displacement(best.motion, moving.grid) < _NO_MOTION:
        return Registration(np.eye(4), best.agreement)
    return best


def already_registered(fixed: Image, moving: Image) -> Registration | None:
    """No motion, for scans that one mask stripped and that no nudge brings closer."""
    from scipy.spatial.transform import Rotation

    if not _share_outline(fixed, moving):
        return None
    judge = EdgeAgreement(fixed)
    agreement = judge.of(moving)
    for step in _NUDGE * np.vstack([np.eye(6), -np.eye(6)]):
        nudge = np.eye(4)
        nudge[:3, :3] = Rotation.from_rotvec(step[:3] / (_RADIUS / 2)).as_matrix()
        nudge[:3, 3] = judge.centre - nudge[:3, :3] @ judge.centre + step[3:]
        if judge.of(moved(moving, nudge)) > _SLIGHT_GAIN * agreement:
            return None
    return Registration(np.eye(4), agreement) if agreement > CHANCE_AGREEMENT else None


def _share_outline(first: Image, second: Image) -> bool:
    """Whether both scans were stripped by one mask on one grid."""
    if first.grid.shape != second.grid.shape or not np.allclose(
        first.grid.affine, second.grid.affine, atol=1e-4
    ):
        return False
    brain = foreground(first)
    unlike = np.count_nonzero(brain != foreground(second))
    alike = bool(unlike < _SAME_OUTLINE * np.count_nonzero(brain))
    return alike and not why_not_stripped(first, brain)


def moved(image: Image, motion: Floats) -> Image:
    """The same voxels at another place: nothing is interpolated."""
    return Image(image.voxels, Grid(image.grid.shape, motion @ image.grid.affine))


def displacement(motion: Floats, grid: Grid) -> float:
    """The mean distance in mm by which a motion moves points of a brain amid the grid."""
    points = grid.centre + _RADIUS * np.vstack([np.eye(3), -np.eye(3)])
    return float(np.linalg.norm(mapped(motion, points) - points, axis=1).mean())


class _Pair:
    """Two scans at each level of detail. ITK's transforms run from the fixed to the moving one."""

    def __init__(self, fixed: Image, moving: Image) -> None:
        import SimpleITK

        whole = [to_itk(_windowed(image)) for image in (fixed, moving)]
        self.levels = {
            level.voxel: [_shrunk(image, level.voxel) for image in whole]
            for level in (_COARSE, *_FINER)
        }
        self.moving, self.judge = moving, EdgeAgreement(fixed)
        self.share_outline, self.sampled = _share_outline(fixed, moving), None
        if is_stripped(fixed) and not is_stripped(moving):
            self.sampled = self.levels[_COARSE.voxel][0] > 0
        elif self.share_outline:  # which would hold them together, whatever is inside
            self.sampled = SimpleITK.BinaryErode(self.levels[_COARSE.voxel][0] > 0, [2, 2, 2])

    def best_from(self, turns: tuple[float, ...]) -> Registration:
        """Start as the headers have it, and with the centres laid on each other at each turn."""
        import SimpleITK

        centre = self.judge.centre.tolist()
        shift = (tissue_moments(self.moving)[0] - centre).tolist()
        starts = [SimpleITK.Euler3DTransform(centre)] + [
            SimpleITK.Euler3DTransform(centre, *angles, shift)
            for angles in product(turns, repeat=3)
        ]
        reached = [start for start in starts if self._improve(start, _COARSE)]
        best = max(reached, key=lambda transform: self._judged(transform).agreement, default=None)
        if best is None or not all(self._improve(best, level) for level in _FINER):
            return Registration(np.eye(4), 0.0)
        return self._judged(best)

    def _judged(self, transform: Any) -> Registration:
        backwards = np.eye(4)
        backwards[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
        backwards[:3, 3] = transform.TransformPoint((0.0, 0.0, 0.0))
        motion = np.linalg.inv(backwards)
        return Registration(motion, self.judge.of(moved(self.moving, motion)))

    def _improve(self, transform: Any, level: _Level) -> bool:
        """Optimise the transform in place. False if it leaves the scans apart."""
        import SimpleITK

        fixed, moving = self.levels[level.voxel]
        method = SimpleITK.ImageRegistrationMethod()
        method.SetMetricAsMattesMutualInformation(32)
        method.SetMetricSamplingStrategy(method.RANDOM)
        method.SetMetricSamplingPercentage(min(level.samples / fixed.GetNumberOfPixels(), 1), 1)
        # Gradients at the samples cost far less than gradients of the whole images.
        method.SetMetricUseFixedImageGradientFilter(False)
        method.SetMetricUseMovingImageGradientFilter(False)
        if self.sampled is not None:
            method.SetMetricFixedMask(self.sampled)
        method.SetInterpolator(SimpleITK.sitkLinear)
        method.SetOptimizerAsRegularStepGradientDescent(
            level.first_step, level.last_step, 80, 0.6, gradientMagnitudeTolerance=1e-10
        )
        method.SetOptimizerScales([_RADIUS**2] * 3 + [1.0] * 3)
        method.SetInitialTransform(transform, inPlace=True)
        try:
            method.Execute(fixed, moving)
        except RuntimeError as error:
            if "outside moving image" not in str(error) and "overlap" not in str(error):
                raise
            return False
        return True


def _windowed(image: Image) -> Image:
    """The filled part, with its background darkest and no outlier to squeeze the histogram."""
    filled = foreground(image)
    box = bounding_box(filled)
    if box is None or min(image.grid.shape) < 4:
        raise RadstudyError("a scan that is blank, or has under 4 slices, cannot be registered")
    box = image.grid.box_around(image.grid.crop(box), _MARGIN / image.grid.spacing)
    part, filled = image.crop(box), filled[box]
    low, high = np.quantile(part.voxels[filled][::11].astype(float), [0.001, 0.995])
    low = min(low, 0.0)  # negative once z-scored
    voxels = (part.voxels.astype(np.float32) - np.float32(low)) / np.float32(high - low or 1)
    return Image(np.where(filled, voxels.clip(0, 1), np.float32(0)), part.grid)


def _shrunk(image: Any, millimetres: float) -> Any:
    """Block means of about this size, keeping at least a few voxels along each axis."""
    import SimpleITK

    factors = [
        max(1, min(round(millimetres / spacing), size // 8))
        for spacing, size in zip(image.GetSpacing(), image.GetSize(), strict=True)
    ]
    return SimpleITK.BinShrink(image, factors) if max(factors) > 1 else image
