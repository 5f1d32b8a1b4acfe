import numpy as np
import pandas as pd

import radstudy


def test_every_3d_value_of_the_digital_phantom(shared):
    folder = shared / "reference/ibsi1"
    features = radstudy.extract(
        folder / "digital_image.nii.gz",
        folder / "digital_mask.nii.gz",
        bin_width=1,
        aggregation=["3D_avg", "3D_comb"],
    )
    reference = pd.read_csv(folder / "values.csv").query("config == 'digital'")
    reference = reference[~reference.tag.str.contains("_2D|_2_5D")]
    assert set(reference.tag) == set(features.index)
    reference = reference.dropna(subset="value")
    rounded = np.array([float(f"{features[tag]:.3g}") for tag in reference.tag])
    assert (
        list(reference.tag[~(abs(rounded - reference.value) <= reference.tolerance + 1e-12)]) == []
    )
