"""The keys that say how intensities become grey levels."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from radstudy.runtime.settings import Settings

DEFAULT_BINS = 32
MOST_GREY_LEVELS = 1024
MOST_HISTOGRAM_BINS = 2**17


class BinSettings(Settings):
    bins: int | None = Field(default=None, ge=2, le=MOST_GREY_LEVELS)
    """The number of grey levels; 32 unless `bin_width` is given. A filter may have its own."""
    bin_width: PositiveFloat | None = None
    """The width of a grey level, in place of `bins`."""

    @model_validator(mode="after")
    def _one_way_to_bin(self) -> Self:
        if self.bins is not None and self.bin_width is not None:
            raise ValueError("give 'bins' or 'bin_width', not both")
        return self

    @property
    def bin_count(self) -> int:
        return self.bins or DEFAULT_BINS
