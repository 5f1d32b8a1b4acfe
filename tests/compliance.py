"""Compares radstudy with the published reference values. Tests and the compliance page use it.

Each function gives a table with the columns `name` and `passed`.
"""

from functools import cache

import numpy as np
import pandas as pd
import pyradiomics_cases as cases

import radstudy
from radstudy.imaging.features.filters.base import Canvas
from radstudy.imaging.features.settings import FeatureSettings
from radstudy.imaging.images.read import read_image

_FLAT = ["2D_avg", "2D_comb", "2_5D_avg", "2_5D_comb"]
_SOLID = ["3D_avg", "3D_comb"]
_CT = {"round_intensities": True}
IBSI1 = {
    "digital": {"aggregation": _FLAT + _SOLID, "bin_width": 1},
    "A": _CT | {"aggregation": _FLAT, "resegment_range": [-500, 400], "bin_width": 25},
    "B": _CT | {"aggregation": _FLAT, "resegment_range": [-500, 400], "resample": [2, 2, 0]},
    "C": _CT
    | {"aggregation": _SOLID, "resegment_range": [-1000, 400], "resample": 2}
    | {"bin_width": 25, "ivh_bin_width": 2.5},
    "D": _CT | {"aggregation": _SOLID, "resegment_sigma": [-3, 3], "resample": 2},
    "E": _CT
    | {"aggregation": _SOLID, "resegment_range": [-1000, 400], "resegment_sigma": [-3, 3]}
    | {"resample": 2, "interpolation": "cubic", "ivh_bins": 1000},
}


def _against(reference, features):
    """IBSI's rule: three significant digits, within the tolerance."""
    reference = reference.dropna(subset="value")
    ours = np.array([float(f"{features[tag]:.3g}") for tag in reference.tag])
    slack = reference.tolerance + 1e-12 * reference.value.abs()
    passed = (ours - reference.value).abs() <= slack
    return reference.assign(name=reference.tag, ours=ours, passed=passed)


@cache
def ibsi1(shared, config):
    folder = shared / "reference/ibsi1"
    phantom = "digital" if config == "digital" else "ct"
    files = (folder / f"{phantom}_{part}.nii.gz" for part in ("image", "mask"))
    features = radstudy.extract(*files, **IBSI1[config])
    reference = pd.read_csv(folder / "values.csv")
    reference = reference[(reference.config == config) & (reference.family != "diagnostics")]
    assert set(reference.tag) == set(features.index)
    return _against(reference, features)


def _laws(number, phantom, kernels, **keys):
    keys |= {"name": "laws", "kernels": kernels}
    return {
        f"{number}_1": (phantom, keys),
        f"{number}_2": (phantom, keys | {"pooling": "max"}),
        f"{number}_3": (phantom, keys | {"pooling": "max", "energy_distance": 7}),
    }


_ZERO, _SLICES, _POOLED = {"boundary": "zero"}, {"by_slice": True}, {"pooling": "mean"}
_GABOR_A = _ZERO | {"name": "gabor", "sigma": 10, "wavelength": 4, "gamma": 0.5}
_GABOR_B = {"name": "gabor", "sigma": 20, "wavelength": 8, "gamma": 2.5}
_DB2 = _ZERO | {"name": "wavelet", "wavelet": "db2", "bands": "LHL"}
_COIF1 = {"name": "wavelet", "wavelet": "coif1", "bands": "HHL", "boundary": "periodic"}
_HAAR = _POOLED | {"name": "wavelet", "wavelet": "haar", "level": 2}
MAPS = {
    **{
        f"1_a_{number}": ("checkerboard", {"name": "mean", "size": 15, "boundary": boundary})
        for number, boundary in enumerate(("zero", "nearest", "periodic", "mirror"), 1)
    },
    "1_b_1": ("impulse", _ZERO | _SLICES | {"name": "mean", "size": 15}),
    "2_a": ("impulse", _ZERO | {"name": "log", "sigma": 3}),
    "2_b": ("checkerboard", {"name": "log", "sigma": 5}),
    "2_c": ("checkerboard", _SLICES | {"name": "log", "sigma": 5}),
    **_laws("3_a", "impulse", "E5L5S5", **_ZERO),
    **_laws("3_b", "checkerboard", "E3W5R5"),
    **_laws("3_c", "checkerboard", "L5S5", **_SLICES),
    "4_a_1": ("impulse", _GABOR_A | {"theta": 60}),
    "4_a_2": ("impulse", _GABOR_A | {"directions": 4}),
    "4_b_1": ("sphere", _GABOR_B | {"theta": 225}),
    "4_b_2": ("sphere", _GABOR_B | {"directions": 8}),
    "5_a_1": ("impulse", _DB2),
    "5_a_2": ("impulse", _DB2 | _POOLED),
    "6_a_1": ("sphere", _COIF1),
    "6_a_2": ("sphere", _COIF1 | _POOLED),
    "7_a_1": ("checkerboard", _HAAR | {"bands": "LLL"}),
    "7_a_2": ("checkerboard", _HAAR | {"bands": "HHH"}),
    **{
        f"8_a_{level}": ("checkerboard", {"name": "simoncelli", "level": level})
        for level in (1, 2, 3)
    },
    "9_a": ("impulse", _ZERO | {"name": "log", "sigma": 3, "riesz": [1, 0, 0]}),
    "9_b_1": ("sphere", _ZERO | {"name": "log", "sigma": 3, "riesz": [0, 2, 0]}),
    "10_b_1": ("pattern_1", {"name": "simoncelli", "riesz": [0, 2, 0], "boundary": "nearest"}),
}


@cache
def ibsi2_maps(shared):
    """Every voxel must lie within 1% of the reference map's range."""
    folder, rows = shared / "reference/ibsi2", []
    assert {path.name for path in (folder / "response_maps").iterdir()} == {
        f"{name}.nii.gz" for name in MAPS
    }
    for name, (phantom, keys) in MAPS.items():
        image = read_image(folder / f"phantoms/{phantom}.nii.gz")
        canvas = Canvas(image.voxels, image.grid.spacing, (slice(0, 64),) * 3, 0)
        (response,) = FeatureSettings(filters=[keys]).filters[0].responses(canvas)
        reference = read_image(folder / f"response_maps/{name}.nii.gz").voxels
        error = np.abs(response - reference).max() / np.ptp(reference)
        rows.append({"name": name, "filter": keys["name"], "error": error, "passed": error <= 0.01})
    return pd.DataFrame(rows)


@cache
def ibsi2_values(shared, config):
    """Phase 2. `config` is A, slice by slice, or B, in 3D at 1 mm."""
    flat = config == "A"
    db3 = _POOLED | {"name": "wavelet", "wavelet": "db3"}
    filters = [
        {"name": "mean", "size": 5},
        {"name": "log", "sigma": 1.5},
        {"name": "laws", "kernels": "L5E5" if flat else "L5E5E5"}
        | {"pooling": "max", "energy_distance": 7},
        {"name": "gabor", "sigma": 5, "wavelength": 2, "gamma": 1.5},
        db3 | {"bands": "LH" if flat else "LLH"},
        db3 | {"bands": "HH" if flat else "HHH", "level": 2},
        {"name": "simoncelli", "level": [1, 2], "boundary": "mirror"},
    ]
    features = radstudy.extract(
        *(shared / f"reference/ibsi1/ct_{part}.nii.gz" for part in ("image", "mask")),
        **_CT | ({} if flat else {"resample": 1, "interpolation": "cubic"}),
        resegment_range=[-1000, 400],
        families="statistics",
        filters=[keys | {"by_slice": flat} for keys in filters],
    )
    reference = pd.read_csv(shared / "reference/ibsi2/phase2_values.csv")
    tables = []
    for number, values in enumerate(features.to_numpy().reshape(9, 18), 1):
        rows = reference[reference.config == f"{number}.{config}"]
        tables.append(_against(rows, pd.Series(values, features.index[:18])))
    table = pd.concat(tables)
    return table.assign(name=table.config + " " + table.tag)


PYRADIOMICS = (
    "default",
    "bincount64",
    "force2d",
    "resegment_sigma3",
    "resample05_linear_bincount64",
    "normalize_resample1_bspline",
    "filters",
    "mr_resample2_log_wavelet",
)
MESH = "MeshVolume|SurfaceArea|SurfaceVolumeRatio|Sphericity"


@cache
def pyradiomics(shared, params):
    """To 1e-6, relative. The four mesh features need 1%."""
    folder, tables = shared / "reference/pyradiomics", []
    reference = pd.read_csv(folder / "values.csv")
    assert set(reference.params) == set(PYRADIOMICS)
    for case, rows in reference[reference.params == params].groupby("case"):
        files = (folder / f"images/{case}_{part}.nrrd" for part in ("image", "label"))
        features = radstudy.extract(*files, params=folder / f"params/{params}.yaml")
        assert set(features.index) == set(rows.feature)
        ours = features[rows.feature].to_numpy()
        mesh = rows.feature.str.contains(MESH)
        # Where the exact value is 0, PyRadiomics gives the epsilon that it adds to logarithms.
        error = np.where(np.abs(ours - rows.value) < 1e-15, 0, np.abs(ours / rows.value - 1))
        passed = error <= np.where(mesh, 0.01, 1e-6)
        name = case + " " + rows.feature
        tables.append(rows.assign(name=name, ours=ours, mesh=mesh, error=error, passed=passed))
    return pd.concat(tables)


def _beside(ours, theirs):
    """A feature passes if each of its values is within 1e-9, relative."""
    assert set(ours.keys()) == set(theirs)
    passed = [np.allclose(ours[name], theirs[name], 1e-9, 1e-12) for name in theirs]
    return pd.DataFrame({"name": list(theirs), "passed": passed})


@cache
def pyradiomics_maps(shared):
    reference = dict(np.load(shared / "reference/pyradiomics/voxel_maps.npz"))
    image, mask = reference.pop("image"), reference.pop("mask") > 0
    found = radstudy.maps(image, mask, spacing=1, convention="pyradiomics")
    return _beside({n.removeprefix("original_"): found[n][mask] for n in found}, reference)


@cache
def pyradiomics_case(name):
    (image, mask, spacing), params = cases.scan(name), cases.ALL[name]
    if name in cases.MAPS:
        found = radstudy.maps(image, mask, spacing=spacing, params=params)
        ours = {key: found[key][mask > 0][:: cases.EVERY] for key in found}
    else:
        ours = radstudy.extract(image, mask, spacing=spacing, params=params)
    with np.load(cases.ANSWERS) as stored:
        names = stored[f"{name}: names"].astype(str)
        return _beside(ours, dict(zip(names, stored[name], strict=True)))
