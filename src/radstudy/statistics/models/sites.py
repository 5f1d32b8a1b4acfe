"""The sites of a cohort, and their names as a study file writes them."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator

from radstudy.cohort.cells import spelled_as
from radstudy.runtime.arrays import Array, Bools
from radstudy.runtime.errors import RadstudyError, suggestion
from radstudy.statistics.models.dataset import Dataset

SiteName = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
"""A site in a study file, where one that is a number may be written without quotes."""


def site_names(data: Dataset) -> list[str]:
    return [] if data.site is None else np.unique(data.site).tolist()


def site_members(data: Dataset) -> dict[str, Bools]:
    """For each site, which rows are from there."""
    return {name: np.asarray(data.site == name) for name in site_names(data)}


def patients_by_site(site: Array | None, patient: Array) -> dict[str, int]:
    names = [] if site is None else np.unique(site).tolist()
    return {name: len(np.unique(patient[site == name])) for name in names}


def as_spelled_in(sites: Sequence[str], name: str) -> str:
    """The one of `sites` that `name` means, in any letter case or punctuation; or else `name`."""
    return spelled_as(sites, name) or name


def site_named(name: str, sites: Sequence[str], key: str) -> str:
    """The site that the study file's `key` names."""
    if (site := as_spelled_in(sites, name)) not in sites:
        raise RadstudyError(f"{key}: there is no site '{name}'. {suggestion(name, sites)}")
    return site
