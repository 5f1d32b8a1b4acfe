"""Runs in a peer's own environment: `extraction_peer.py JOB` prints the job's CPU seconds.

JOB is JSON. It names a function here, and gives its arguments and the number of repeats.
"""

import json
import logging
import sys
import warnings

import numpy as np
from harness import cpu_seconds


def _pipeline(everything=False, filters=()):
    from pictologics import RadiomicsPipeline

    measure = {
        "families": ["intensity", "morphology", "texture", "histogram", "ivh"],
        "include_spatial_intensity": everything,
        "include_local_intensity": everything,
    }
    bins = {"step": "discretise", "params": {"method": "FBN", "n_bins": 32}}
    pipeline = RadiomicsPipeline(load_standard=False)
    pipeline.add_config("original", [bins, {"step": "extract_features", "params": measure}])
    measure = {"families": ["intensity", "texture", "histogram", "ivh"]}
    for number, params in enumerate(filters):
        steps = [{"step": "filter", "params": params}, bins]
        pipeline.add_config(str(number), [*steps, {"step": "extract_features", "params": measure}])
    return pipeline


def pictologics_in_memory(arrays, filters=()):
    from pictologics import Image

    stored, pipeline = np.load(arrays), _pipeline(filters=filters)
    image, mask = (
        Image(array, spacing=(1.0, 1.0, 1.0), origin=(0.0, 0.0, 0.0))
        for array in (stored["image"].astype(float), stored["mask"].astype(np.uint8))
    )
    return lambda: pipeline.run(image, mask, config_names=pipeline.list_configs())


def pictologics_patients(patients, labels, everything):
    from pictologics import load_image

    pipeline = _pipeline(everything)

    def work():
        for images, mask in patients:
            label_map = load_image(mask)
            for image in images:
                pipeline.run_rois(image, label_map, labels=labels, config_names=["original"])

    return work


def pyradiomics_patients(patients, labels):
    import SimpleITK
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    extractor = RadiomicsFeatureExtractor(binCount=32, additionalInfo=False)

    def work():
        for images, mask in patients:
            label_map = SimpleITK.ReadImage(mask)
            for path in images:
                image = SimpleITK.ReadImage(path)
                for label in labels:
                    extractor.execute(image, label_map, label=label)

    return work


def mirp_perturbed(arrays, rotations, volume_changes):
    from mirp import extract_features

    stored = np.load(arrays)
    families = ["statistics", "intensity_histogram", "intensity_volume_histogram", "glcm"]
    return lambda: extract_features(
        image=stored["image"].astype(float),
        mask=stored["mask"].astype(int),
        new_spacing=1.0,
        spline_order=1,
        anti_aliasing=False,
        base_feature_families=[*families, "glrlm", "glszm", "gldzm", "ngtdm", "ngldm"],
        base_discretisation_method="fixed_bin_number",
        base_discretisation_n_bins=32,
        perturbation_rotation_angles=rotations,
        perturbation_roi_adapt_type="fraction",
        perturbation_roi_adapt_size=volume_changes,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    job = json.loads(sys.argv[1])
    repeats = job.pop("repeats")
    print(cpu_seconds(globals()[job.pop("function")](**job), repeats, warm_up=repeats > 1))
