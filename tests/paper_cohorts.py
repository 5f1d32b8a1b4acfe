"""Small synthetic cohorts of the kinds that DeVries, Duman and Molina-García had."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from dicom_builders import write_nifti, write_rtstruct, write_series
from heads import SMALL, TUMOUR, distance_from, small_head
from scipy.ndimage import binary_erosion
from skimage.measure import find_contours

BRAIN = distance_from(SMALL.centre, SMALL, (64, 78, 54)) < 1
HEAD = distance_from(SMALL.centre, SMALL, (64, 78, 54)) < 1.2
_PLACES = SMALL.centre + np.array([[24, -16, 8], [-26, 22, -8], [-18, -36, 16]])


def printed_study(paper):
    """The study file on a paper's page of the manual."""
    (page,) = (Path(__file__).parents[1] / "docs/how-to").glob(f"{paper}*.md")
    return tomllib.loads(re.search(r"```toml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[1])


def outlines(voxels):
    """Polygons along the edges of the voxels, slice by slice."""
    return [
        [(index, *point) for point in polygon[:-1]]
        for index, plane in enumerate(voxels)
        for polygon in find_contours(plane, 0.5)
    ]


def write_planning(folder, scans, structures, patient):
    """Whole heads as DICOM series, and an RTSTRUCT whose first structure is the body."""
    same = {"PatientID": patient, "FrameOfReferenceUID": "1.2.826.0.1.3680043.8.498.5"}
    for name, voxels in scans.items():
        write_series(folder / name, voxels, SMALL.affine, **same)
    drawn = {name: outlines(voxels) for name, voxels in ({"BODY": HEAD} | structures).items()}
    write_rtstruct(folder / "rtstruct.dcm", drawn, SMALL.affine, **same)


def radiosurgery_cohort(folder, patients):
    """Two centres, and one to three metastases in each patient. Mottled ones progress."""
    rng, rows = np.random.default_rng(0), []
    for number in range(patients):
        patient, centre = f"p{number}", "AB"[number % 2]
        scans, core, _ = small_head(number, contrasts=["t1"])
        scan = np.where(core.voxels, 500 + rng.normal(0, 12, SMALL.shape), scans["t1"].voxels)
        facts = {"patient_id": patient, "centre": centre, "age": rng.integers(40, 85)}
        facts |= {"sex": rng.choice(["F", "M"]), "primary": rng.choice(["lung", "breast"])}
        structures = {"Brain": BRAIN}
        for count, place in enumerate(_PLACES[: 1 + number // 2 % 3], start=1):
            progressed = int((number // 2 + count) % 2 == 0)
            lesion = distance_from(place + rng.normal(0, 2, 3), SMALL) < rng.uniform(7, 11)
            scan[lesion] = rng.normal(850, rng.uniform(30, 90) + 50 * progressed, lesion.sum())
            structures[f"GTV{count}"] = lesion
            own = {"lesion_id": f"{patient}-{count}", "structure": f"GTV{count}"}
            rows.append(facts | own | {"dose": rng.choice([18, 21, 24]), "progressed": progressed})
        scan = (scan * (1.5 if centre == "B" else 1)).astype(np.int16)
        write_planning(folder / patient, {"planning_mr": scan}, structures, patient)
    pd.DataFrame(rows).to_csv(folder / "lesions.csv", index=False)
    return pd.DataFrame(rows)


def glioblastoma_cohort(folder, patients, from_hospital=0):
    """Stripped scans with BraTS' labels; but the first few are whole heads with an RTSTRUCT."""
    rng, rows = np.random.default_rng(0), []
    for number in range(patients):
        case, roughness = f"g{number}", rng.random()
        scans, core, oedema = small_head(number, roughness, tumour=TUMOUR + rng.normal(0, 3, 3))
        scans = {"t1ce": scans["t1"].voxels, "flair": scans["t2"].voxels}
        if number < from_hospital:
            write_planning(folder / case, scans, {"GTV_primary": core.voxels}, case)
            files = {name: name for name in scans} | {"mask": "rtstruct.dcm"}
        else:
            labels = np.select([binary_erosion(core.voxels), core.voxels, oedema.voxels], [1, 4, 2])
            images = {name: scan * BRAIN for name, scan in scans.items()}
            files = {name: f"{case}_{name}.nii.gz" for name in scans}
            files["mask"] = f"{case}_seg.nii.gz"
            for name, voxels in (images | {"mask": labels.astype(np.uint8)}).items():
                write_nifti(folder / case / files[name], voxels, SMALL.affine)
        rows.append(
            {"case_id": case, "age": rng.integers(40, 85), "resection": rng.choice(["GTR", "STR"])}
            | {"survival_days": round(900 * np.exp(-1.5 * roughness + rng.normal(0, 0.5)))}
            | {"status": "alive" if number % 8 == 7 else "dead"}
            | {"core_mm3": core.voxels.sum() * SMALL.voxel_volume}
            | {name: f"{case}/{file}" for name, file in files.items()}
        )
    pd.DataFrame(rows).to_csv(folder / "clinical.csv", index=False)
    return pd.DataFrame(rows).set_index("case_id")
