"""Seeded scans and settings, with what PyRadiomics 3.1.0 gives for them.

Run this file in PyRadiomics' environment to write its answers anew. Of a map, only every
`EVERY`th voxel of the region is kept.
"""

from pathlib import Path

import numpy as np

ANSWERS = Path(__file__).with_suffix(".npz")
EVERY = 23
SPACING = (1.5, 0.8, 1.1)  # along the array's axes
_TEXTURE = dict.fromkeys(("glcm", "glrlm", "glszm", "gldm", "ngtdm"))
_FILTERS = {"Original": {}, "LoG": {"sigma": [1.5]}, "Wavelet": {}, "Gradient": {}}


def _params(voxel=None, **setting):
    params = {"setting": {"binWidth": 12} | setting, "featureClass": {"firstorder": []} | _TEXTURE}
    return params | ({"voxelSetting": voxel} if voxel else {})


REGIONS = {
    "distance 2": _params(distances=[2]),
    "distances 1 and 3": _params(distances=[1, 3], gldm_a=1),
    "tolerance": _params(gldm_a=2),
    "manhattan": _params(weightingNorm="manhattan"),
    "euclidean": _params(weightingNorm="euclidean", distances=[1, 2]),
    "infinity": _params(weightingNorm="infinity", force2D=True, force2Ddimension=1),
    "unweighted": _params(weightingNorm="no_weighting", distances=[1, 2]),
    "by slice": _params(distances=[1, 2], force2D=True, force2Ddimension=2),
}
FLAT = {
    "2D": {"setting": {"binWidth": 12}},
    "2D, resampled": {"setting": {"binWidth": 12, "resampledPixelSpacing": [0.7, 0.9]}},
    "2D, filtered": {
        "setting": {"binWidth": 2, "distances": [1, 2]},
        "imageType": _FILTERS,
        "featureClass": {"shape2D": ["SphericalDisproportion"], "firstorder": [], "ngtdm": []},
    },
}
MAPS = {
    "maps, radius 2": _params({"kernelRadius": 2}, distances=[1, 2], gldm_a=1),
    "maps, unmasked": _params({"maskedKernel": False}, voxelArrayShift=50),
    "maps, flat kernel": _params({"kernelRadius": 2}, force2D=True, force2Ddimension=1),
    "maps, weighted": _params({"kernelRadius": 1}, weightingNorm="euclidean"),
    "maps, filtered": _params({"maskedKernel": False}) | {"imageType": {"Gradient": {}}},
}
ALL = REGIONS | FLAT | MAPS


def scan(name):
    """A patchy image, and a mask that is ragged; for maps, a block with a notch."""
    rng = np.random.RandomState(0)  # whose stream never changes
    image = rng.normal(100, 25, (5, 8, 7)).repeat(2, 0).repeat(2, 1).repeat(2, 2)
    image += rng.normal(0, 9, image.shape)
    mask = np.zeros(image.shape, np.uint8)
    if name in MAPS:
        mask[:6, 3:10, 4:10], mask[3:, 6:, 7:] = 1, 0
    else:
        mask[1:9, 2:15, 2:12] = rng.uniform(size=(8, 13, 10)) < 0.7
    return (image[4], mask[4], SPACING[1:]) if name in FLAT else (image, mask, SPACING)


def _answers():
    import SimpleITK
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    for name, params in ALL.items():
        *arrays, spacing = scan(name)
        images = [SimpleITK.GetImageFromArray(array) for array in arrays]
        for image in images:
            image.SetSpacing(spacing[::-1])
        found = RadiomicsFeatureExtractor(params).execute(*images, voxelBased=name in MAPS)
        found = {key: value for key, value in found.items() if "diagnostics" not in key}
        if name in MAPS:
            for key, cropped in found.items():
                whole = SimpleITK.Resample(cropped, images[0], SimpleITK.Transform(), 1)  # nearest
                found[key] = SimpleITK.GetArrayFromImage(whole)[arrays[1] > 0][::EVERY]
        yield f"{name}: names", np.array(list(found), "S")
        yield name, np.array(list(found.values()), float)


if __name__ == "__main__":
    np.savez_compressed(ANSWERS, **dict(_answers()))
