"""Imports a PyRadiomics parameter file as keys of the study file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from radstudy.imaging.images.masks import DEFAULT_REGION
from radstudy.imaging.images.resample_itk import INTERPOLATORS
from radstudy.runtime.errors import RadstudyError, raise_all, suggestion
from radstudy.runtime.files import AnyPath, read_bytes

_FAMILIES = {
    "shape": ["morphology"],
    "shape2D": ["outline"],
    "firstorder": ["statistics", "histogram"],
    "glcm": ["cooccurrence"],
    "glrlm": ["run-length"],
    "glszm": ["size-zone"],
    "gldm": ["dependence"],
    "ngtdm": ["grey-tone"],
}
# Each image type's filter, and by PyRadiomics' name, its keys.
_IMAGE_TYPES: dict[str, tuple[str, dict[str, str]]] = {
    "Original": ("", {}),
    "LoG": ("pyradiomics-log", {"sigma": "sigma"}),
    "Wavelet": ("pyradiomics-wavelet", {key: key for key in ("wavelet", "level", "start_level")}),
    "Square": ("square", {}),
    "SquareRoot": ("squareroot", {}),
    "Logarithm": ("logarithm", {}),
    "Exponential": ("exponential", {}),
    "Gradient": ("gradient", {"gradientUseSpacing": "use_spacing"}),
    "LBP2D": (
        "lbp-2d",
        {"lbp2DRadius": "radius", "lbp2DSamples": "samples", "lbp2DMethod": "method"},
    ),
    "LBP3D": (
        "lbp-3d",
        {
            "lbp3DLevels": "levels",
            "lbp3DIcosphereRadius": "radius",
            "lbp3DIcosphereSubdivision": "subdivisions",
        },
    ),
}
_DEFAULTS: dict[str, Any] = {
    "binWidth": 25,
    "binCount": None,
    "label": None,
    "normalize": False,
    "normalizeScale": 1,
    "removeOutliers": None,
    "resampledPixelSpacing": None,
    "interpolator": "sitkBSpline",
    "padDistance": 5,
    "preCrop": False,
    "resegmentRange": None,
    "resegmentMode": "absolute",
    "force2D": False,
    "force2Ddimension": 0,
    "distances": [1],
    "gldm_a": 0,
    "weightingNorm": None,
    "voxelArrayShift": 0,
    "minimumROIDimensions": 2,
    "minimumROISize": 0,
    # Masks are always aligned in patient space, and there are no diagnostics columns.
    "correctMask": False,
    "geometryTolerance": None,
    "additionalInfo": True,
}
_ONLY_AS_DEFAULT: dict[str, Any] = {
    "label_channel": 0,
    "resegmentShape": False,
    "symmetricalGLCM": True,
}
_CHOICES: dict[str, list[Any]] = {
    "interpolator": [*INTERPOLATORS.values(), 1, 2, 3],
    "resegmentMode": ["absolute", "relative", "sigma"],
    "weightingNorm": ["no_weighting", "manhattan", "euclidean", "infinity"],
    "force2Ddimension": [0, 1, 2],
    "force2D": [True, False],
    "normalize": [True, False],
}
_VOXEL_KEYS = {
    "kernelRadius": "kernel_radius",
    "maskedKernel": "masked_kernel",
    "initValue": "outside",
    "voxelBatch": None,  # batches are sized here
}
_BIN_KEYS = ("bins", "bin_width")


def with_params(given: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A study's keys, with `features.params` replaced by that file's settings beneath them."""
    features = given.get("features")
    if not isinstance(features, dict) or not isinstance(features.get("params"), str):
        return given
    features = dict(features)
    imported = read_params(folder / features.pop("params"))
    merged = overridden(imported, given | {"features": features})
    mask = given.get("mask")
    if isinstance(mask, dict) and imported["regions"] and not isinstance(mask.get("path"), dict):
        merged["mask"] = {"regions": imported["regions"]} | mask
    return merged


def overridden(imported: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, with the imported `preprocess` and `features` keys that it does not set itself."""
    merged = dict(given)
    for section in ("preprocess", "features"):
        if isinstance(own := given.get(section, {}), dict):
            replaced = _BIN_KEYS if any(key in own for key in _BIN_KEYS) else ()
            merged[section] = {
                k: v for k, v in imported[section].items() if k not in replaced
            } | own
    return merged


def read_params(source: AnyPath | Mapping[str, Any], is_flat: bool = False) -> dict[str, Any]:
    """`preprocess`, `features`, `regions` and `maps`, from a YAML or JSON file or its content.

    `is_flat` tells that the image is 2D. PyRadiomics then leaves out what needs a volume.
    """
    name = "params" if isinstance(source, Mapping) else Path(source).name
    problems: list[str] = []
    top = _table(source if isinstance(source, Mapping) else _load(Path(source)), "it", problems)
    known = ("setting", "imageType", "featureClass", "voxelSetting")
    problems += [f"unknown section '{k}'. {suggestion(k, known)}" for k in top if k not in known]
    setting = _DEFAULTS | _checked(_table(top.get("setting"), "setting", problems), problems)
    image_types = _table(top.get("imageType"), "imageType", problems) or {"Original": {}}
    classes = _table(top.get("featureClass"), "featureClass", problems)
    if is_flat:
        setting |= {"force2D": True, "force2Ddimension": 0}
        if isinstance(spacing := setting["resampledPixelSpacing"], list | tuple):
            setting["resampledPixelSpacing"] = [*spacing[:2], 0]
        image_types.pop("LBP3D", None)
        classes = classes or dict.fromkeys(_FAMILIES)
        if len(classes) > 1:
            classes.pop("shape", None)
    features = _image_types(image_types, setting, is_flat, problems) | _classes(classes, problems)
    maps = _voxel_settings(_table(top.get("voxelSetting"), "voxelSetting", problems), problems)
    raise_all([f"{name}: {problem}" for problem in problems])
    extent = "2_5D" if setting["force2D"] else "3D"
    features |= {
        "convention": "pyradiomics",
        "aggregation": extent + ("_comb" if setting["weightingNorm"] else "_avg"),
        "slice_axis": 2 - setting["force2Ddimension"],
        "distances": setting["distances"],
        "dependence_tolerance": setting["gldm_a"],
        "energy_shift": setting["voxelArrayShift"],
        "min_dimensions": setting["minimumROIDimensions"],
        "min_voxels": setting["minimumROISize"] + 1,
    }
    if setting["weightingNorm"] not in (None, "no_weighting"):
        features["direction_weights"] = setting["weightingNorm"]
    regions = {} if setting["label"] is None else {DEFAULT_REGION: [setting["label"]]}
    return {
        "preprocess": _preprocess(setting),
        "features": features,
        "regions": regions,
        "maps": maps,
    }


def _load(path: Path) -> Any:
    import yaml

    try:
        return yaml.safe_load(read_bytes(path))
    except yaml.YAMLError as error:
        raise RadstudyError(f"{path.name} is not a YAML parameter file: {error}") from error


def _table(value: Any, what: str, problems: list[str]) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return {str(key): inner for key, inner in value.items()}
    if value is not None:
        problems.append(f"{what} must hold keys with values, not {value!r}")
    return {}


def _checked(setting: dict[str, Any], problems: list[str]) -> dict[str, Any]:
    """The settings that are given and can be honoured."""
    known = [*_DEFAULTS, *_ONLY_AS_DEFAULT, *(k for _, keys in _IMAGE_TYPES.values() for k in keys)]
    usable = {}
    for key, value in setting.items():
        choices = [_ONLY_AS_DEFAULT[key]] if key in _ONLY_AS_DEFAULT else _CHOICES.get(key, [value])
        if key not in known:
            problems.append(f"unknown setting '{key}'. {suggestion(key, known)}")
        elif value is not None and value not in choices:
            offered = ", ".join(map(str, choices))
            problems.append(f"{key}: {value} is not supported. It can be {offered}.")
        elif key == "minimumROISize" and not isinstance(value, int | None):
            problems.append(f"{key} must be a whole number, not {value!r}")
        elif value is not None or key == "interpolator":  # without one, nothing is resampled
            usable[key] = value
    return usable


def _voxel_settings(given: dict[str, Any], problems: list[str]) -> dict[str, Any]:
    problems += [
        f"unknown voxel setting '{key}'. {suggestion(key, _VOXEL_KEYS)}"
        for key in given
        if key not in _VOXEL_KEYS
    ]
    stated = {"initValue": 0.0} | {key: value for key, value in given.items() if value is not None}
    return {ours: stated[key] for key, ours in _VOXEL_KEYS.items() if ours and key in stated}


def _bins(setting: Mapping[str, Any]) -> dict[str, Any]:
    count = setting["binCount"]
    return {"bin_width": setting["binWidth"]} if count is None else {"bins": count}


def _image_types(
    image_types: dict[str, Any], setting: dict[str, Any], is_flat: bool, problems: list[str]
) -> dict[str, Any]:
    shared, filters = _bins(setting), []
    for kind, given in image_types.items():
        if kind not in _IMAGE_TYPES:
            problems.append(f"unknown image type '{kind}'. {suggestion(kind, _IMAGE_TYPES)}")
            continue
        (name, keys), own = _IMAGE_TYPES[kind], _checked(_table(given, kind, problems), problems)
        problems += [
            f"{key} is not supported for one image type ({kind}). Move it to 'setting'."
            for key, value in own.items()
            if key not in (*keys, "binWidth", "binCount") and value != setting.get(key, value)
        ]
        own = setting | own
        if not name:
            shared = _bins(own)
        elif kind != "LoG" or own.get("sigma"):  # PyRadiomics makes no image without a sigma
            chosen = {"name": name} | {ours: own[key] for key, ours in keys.items() if key in own}
            by_slice = {"Wavelet": setting["force2D"], "LoG": is_flat}.get(kind)
            filters.append((chosen | ({"by_slice": True} if by_slice else {}), _bins(own)))
    return shared | {
        "unfiltered": "Original" in image_types,
        "filters": [chosen | ({} if bins == shared else bins) for chosen, bins in filters],
    }


def _classes(classes: dict[str, Any], problems: list[str]) -> dict[str, Any]:
    include, families = [], []
    for kind, names in classes.items():
        if kind not in _FAMILIES:
            problems.append(f"unknown feature class '{kind}'. {suggestion(kind, _FAMILIES)}")
        elif not isinstance(names, list | None):
            problems.append(f"{kind} must hold a list of features or nothing, not {names!r}")
        else:
            families += _FAMILIES[kind]
            include += [f"{kind}_{name}" for name in names or ["*"]]
    return {"families": families, "include": include} if classes else {}


def _preprocess(setting: Mapping[str, Any]) -> dict[str, Any]:
    keys: dict[str, Any] = {
        "normalize": "none",
        "spacing": False,
        "pad_distance": setting["padDistance"],
        "pre_crop": setting["preCrop"],
    }
    if setting["resampledPixelSpacing"] is not None and setting["interpolator"] is not None:
        ours = [*INTERPOLATORS] * 2  # by name, or by ITK's number
        keys["interpolation"] = ours[_CHOICES["interpolator"].index(setting["interpolator"])]
        keys |= {"spacing": setting["resampledPixelSpacing"], "spacing_order": "file"}
    if setting["normalize"]:
        zscore = {"scale": setting["normalizeScale"], "limit": setting["removeOutliers"]}
        keys["whole_image_zscore"] = zscore
    if setting["resegmentRange"] is not None:
        mode = setting["resegmentMode"].replace("absolute", "range")
        keys[f"resegment_{mode}"] = setting["resegmentRange"]
    return keys
