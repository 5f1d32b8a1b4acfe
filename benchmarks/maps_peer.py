"""Runs in flash-radiomics' environment: `maps_peer.py ARRAYS FEATURES` prints CPU seconds.

FEATURES is JSON: by class, their names. The seconds are for each class alone, then for all
together, and then for the whole classes as the peer has them. It always writes HDF5.
"""

import json
import logging
import sys
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import SimpleITK
from flash_radiomics import RadiomicsFeatureExtractor
from harness import cpu_seconds


def seconds(arrays: Path, classes: dict[str, list[str]]) -> tuple[float, int]:
    """Also how many maps it made."""
    stored = np.load(arrays)
    images = [SimpleITK.GetImageFromArray(stored[name]) for name in ("image", "mask")]
    extractor = RadiomicsFeatureExtractor(
        backend="cpu", num_threads=1, binCount=32, kernelRadius=1, maskedKernel=True
    )
    extractor.disableAllFeatures()
    extractor.enableFeaturesByName(**classes)
    file, found = arrays.with_name(f"{uuid4()}.h5"), {}
    work = partial(extractor.execute, *images, spatialMode=True, output_hdf5_path=str(file))
    taken = cpu_seconds(lambda: found.update(work()), 1, warm_up=False)
    return taken, sum(isinstance(value, SimpleITK.Image) for value in found.values())


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    arrays, classes = Path(sys.argv[1]), json.loads(sys.argv[2])
    choices = [*({name: classes[name]} for name in classes), classes]
    choices.append({name: [] for name in classes})
    print(json.dumps([seconds(arrays, chosen) for chosen in choices]))
