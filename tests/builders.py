"""Makes small datasets and study files for the tests."""

import tomllib

import tomli_w

from radstudy.statistics.contracts.cohort import make_dataset as make_dataset
from radstudy.statistics.contracts.cohort import (
    with_reader_and_supervoxels as with_reader_and_supervoxels,
)


def write_study(path, **sections):
    path.write_text(tomli_w.dumps(sections), "utf-8")
    return path


def study_sections(study):
    """A study file's sections with absolute paths, to be changed and written elsewhere."""
    sections = tomllib.loads(study.read_text("utf-8"))
    sections["cohort"]["table"] = str(study.parent / sections["cohort"]["table"])
    sections["images"] = {name: str(study.parent / p) for name, p in sections["images"].items()}
    sections["mask"]["path"] = str(study.parent / sections["mask"]["path"])
    return sections
