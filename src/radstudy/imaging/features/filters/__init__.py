"""Filters whose responses are measured like the image itself: IBSI-2's, and PyRadiomics' own."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from radstudy.imaging.features.filters import convolutional, frequency, image_types, patterns
from radstudy.imaging.features.filters.base import Filter
from radstudy.runtime.errors import suggestion

FILTERS: dict[str, type[Filter]] = {
    name: kind
    for kind in (
        convolutional.Mean,
        convolutional.LaplacianOfGaussian,
        convolutional.Laws,
        convolutional.Wavelet,
        frequency.Gabor,
        frequency.Simoncelli,
        image_types.RecursiveLaplacian,
        image_types.StationaryWavelet,
        image_types.IntensityTransform,
        image_types.GradientMagnitude,
        patterns.PlanarPatterns,
        patterns.SphericalPatterns,
    )
    for name in kind.names()
}


def _by_name(given: Any) -> Any:
    keys = {"name": given} if isinstance(given, str) else given
    if not isinstance(keys, dict):
        return given
    if (name := str(keys.get("name"))) not in FILTERS:
        raise ValueError(f"there is no filter '{name}'. {suggestion(name, FILTERS)}")
    return FILTERS[name].model_validate(keys)


NamedFilter = Annotated[SerializeAsAny[Filter], BeforeValidator(_by_name)]
