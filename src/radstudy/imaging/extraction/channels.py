"""What describes a voxel for habitats: a sequence, or a voxel map of one, as `t1ce:stat_var`."""

from collections.abc import Collection, Mapping

import numpy as np

from radstudy.imaging.extraction.frames import Frame, Scan
from radstudy.imaging.features.settings import FeatureSettings
from radstudy.runtime.arrays import Array, Bools, Floats
from radstudy.runtime.errors import suggestion


def split_channel(channel: str, sequences: Collection[str]) -> tuple[str, str | None]:
    """Its sequence, and the feature that is mapped, if any."""
    if channel in sequences or ":" not in channel:
        return channel, None
    sequence, _, feature = channel.rpartition(":")
    return sequence, feature


def require_channel(
    key: str, channel: str, sequences: Collection[str], features: FeatureSettings
) -> None:
    """Raises ValueError, as settings' validators do."""
    sequence, feature = split_channel(channel, sequences)
    if sequence not in sequences:
        raise ValueError(
            f"{key} names '{sequence}', which is not in [images]. {suggestion(sequence, sequences)}"
        )
    if feature is not None:
        from radstudy.imaging.features.maps import mapped_blocks
        from radstudy.imaging.features.plan import names_in

        if feature not in (names := names_in(mapped_blocks(_choosing(features)))):
            raise ValueError(f"{key}: there is no map '{feature}'. {suggestion(feature, names)}")


def _choosing(features: FeatureSettings, *names: str) -> FeatureSettings:
    """The study's definitions, whichever features it measures itself."""
    return features.model_copy(
        update={"families": None, "include": names, "exclude": (), "unfiltered": True}
    )


class Channels:
    """The scans on one frame, normalised as they are measured."""

    def __init__(self, scans: Mapping[str, Scan], frame: Frame, features: FeatureSettings) -> None:
        self._scans, self._frame, self._features = scans, frame, features
        self._images: dict[str, Array] = {}
        self._maps: dict[str, tuple[Bools, Floats]] = {}  # the latest of each, with its region

    def values(self, channel: str, region: Bools) -> Floats:
        """At each voxel of the region. A map's kernel has radius 1, and sees the region alone."""
        sequence, feature = split_channel(channel, self._scans)
        if sequence not in self._images:
            self._images[sequence] = self._scans[sequence].on(self._frame.grid)
        image = self._images[sequence]
        if feature is None:
            return image[region].astype(float)
        if channel not in self._maps or not np.array_equal(self._maps[channel][0], region):
            from radstudy.imaging.features.maps import feature_maps

            frame, settings = self._frame, _choosing(self._features, feature)
            maps = feature_maps(
                image, region, frame.grid.spacing, settings, slice_axis=frame.slice_axis
            )
            self._maps[channel] = region, maps[feature]
        return self._maps[channel][1]
