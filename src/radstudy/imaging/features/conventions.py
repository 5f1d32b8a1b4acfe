"""The processing rules in which the conventions differ. No formula asks which one is on."""

from dataclasses import dataclass

from radstudy.imaging.features.discretise import EdgeRule, ibsi_edges, pyradiomics_edges


@dataclass(frozen=True)
class Convention:
    edges: EdgeRule
    corner_aligned: bool  # each region on its own grid, by ITK, in the image's own number type
    closed_mesh: bool  # see `mesh`
    runs_in_every_direction: bool  # even one along which no line meets two voxels
    lone_voxels_have_a_tone: bool  # a voxel without neighbours counts, with no difference
    unfiltered_label: str | None
    names_the_aggregation: bool


CONVENTIONS = {
    "ibsi": Convention(
        edges=ibsi_edges,
        corner_aligned=False,
        closed_mesh=True,
        runs_in_every_direction=True,
        lone_voxels_have_a_tone=False,
        unfiltered_label=None,
        names_the_aggregation=True,
    ),
    "pyradiomics": Convention(
        edges=pyradiomics_edges,
        corner_aligned=True,
        closed_mesh=False,
        runs_in_every_direction=False,
        lone_voxels_have_a_tone=True,
        unfiltered_label="original",
        names_the_aggregation=False,
    ),
}
