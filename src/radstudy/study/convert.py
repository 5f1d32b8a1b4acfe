"""`radstudy convert`: a DICOM export as NIfTI, without anything that names a patient."""

import filecmp
import hmac
import json
import secrets
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from radstudy.cohort.problems import without_asides
from radstudy.cohort.sheets import write_sheet
from radstudy.imaging.images.acquisition import as_sidecar
from radstudy.imaging.images.dicom.files import (
    MASK_MODALITIES,
    DicomFile,
    dicom_files,
    referenced_series,
)
from radstudy.imaging.images.dicom.grouping import by_series
from radstudy.imaging.images.dicom.series import DicomSeries, scan_of
from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.masks import require_inside
from radstudy.imaging.images.names import structure_kind
from radstudy.imaging.images.nifti import write_nifti
from radstudy.imaging.images.read import read_mask
from radstudy.imaging.images.resample import resample_mask
from radstudy.imaging.images.sequence_kinds import sequence_kind
from radstudy.imaging.images.space import Place, Space
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.files import AnyPath, read_bytes
from radstudy.runtime.guard import TABLE, output_file, output_folder
from radstudy.runtime.workers import Workers

_LETTERS = "bcdfghjkmnpqrstvwxz"  # no digits and no vowels: a pseudonym is never a date or a word
_SHORTEST_KEY = 16
_COLUMNS = [
    "id",
    "patient",
    "visit",
    "kind",
    "file",
    "skipped",
    "source_patient",
    "source_name",
    "source_path",
]


@dataclass(frozen=True, eq=False)
class Conversion:
    folder: Path
    key: Path
    series: pd.DataFrame  # a row for each file written and each series skipped


def convert(
    source: AnyPath,
    output: AnyPath,
    *,
    key: AnyPath | None = None,
    lookup: AnyPath | None = None,
    jobs: int | None = None,
) -> Conversion:
    """Convert every series below `source`, into a folder for each visit of each patient.

    Pseudonyms follow from the secret in the file `key`, which is made if it does not exist; by
    default it lies beside `output`. `lookup` names a CSV to write that leads back to the patients.
    Neither may lie in `output`.
    """
    export, folder = Path(source), Path(output).resolve()
    key_file = folder.with_name(f"{folder.name}.key") if key is None else Path(key)
    for private in (key_file, export, *([] if lookup is None else [Path(lookup)])):
        if private.resolve().is_relative_to(folder):
            raise RadstudyError(
                f"{private} leads back to the patients, so it must not lie in {output}"
            )
    if not export.exists():
        raise RadstudyError(f"{export} does not exist")
    files = dicom_files(export)
    if not files:
        raise RadstudyError(f"{export} holds no DICOM files")
    secret, is_new = _secret(key_file)
    patients: dict[str, list[DicomFile]] = {}
    for file in files:
        if not file.damaged and file.series:
            patients.setdefault(_pseudonym(secret, file.patient or file.study, 12), []).append(file)
    damaged = [file for file in files if file.damaged]
    with ExitStack() as stack:
        staged = stack.enter_context(output_folder("convert", folder, keeps_earlier=True))
        if lookup is not None:
            staged_lookup = stack.enter_context(
                output_file("convert", lookup, TABLE, reads=[key_file])
            )
        work = partial(_convert_patient, staged, secret, damaged)
        done = Workers(jobs).map(work, sorted(patients.items()), "Converting")
        rows = [row for patient in done for row in patient]
        rows += [{"skipped": "a file is damaged", "source_path": str(f.path)} for f in damaged]
        table = pd.DataFrame(rows, columns=_COLUMNS).astype({"visit": "Int64"})
        public = table.filter(regex="^(?!source_)")
        if table["file"].isna().all():
            raise RadstudyError(
                f"no series could be converted: {'; '.join(table['skipped'].unique())}"
            )
        write_sheet(public, staged / "series.csv")
        write_sheet(
            public.dropna(subset="file")[["id", "patient", "visit"]].drop_duplicates(),
            staged / "cases.csv",
        )
        _refuse_overwriting(folder, staged)
        if is_new:
            key_file.parent.mkdir(parents=True, exist_ok=True)
            key_file.touch(0o600)
            key_file.write_bytes(secret + b"\n")
        if lookup is not None:
            staged_lookup.touch(0o600)
            write_sheet(table, staged_lookup)
    return Conversion(folder, key_file, public)


def _refuse_overwriting(folder: Path, staged: Path) -> None:
    """A conversion may be repeated into its folder, as long as no file there would change."""
    for old in folder.rglob("[!.]*"):
        if old.is_file() and not old.relative_to(folder).parts[0].startswith("."):
            new = staged / old.relative_to(folder)
            if not (new.is_file() and filecmp.cmp(old, new, shallow=False)):
                raise RadstudyError(
                    f"{folder} holds other files already, such as {old.name}. Name a new or empty "
                    "folder."
                )


def _secret(key_file: Path) -> tuple[bytes, bool]:
    """The key, and whether it is new."""
    if not key_file.exists():
        return secrets.token_hex(32).encode(), True
    secret = read_bytes(key_file).strip()
    if len(secret) < _SHORTEST_KEY:
        raise RadstudyError(
            f"the key in {key_file} could be guessed: it needs {_SHORTEST_KEY} characters"
        )
    return secret, False


def _pseudonym(secret: bytes, identifier: str, length: int) -> str:
    signature = hmac.digest(secret, identifier.encode(), "sha256")
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in signature[:length])


class _Visit:
    """Writes one visit's files, and keeps a row on each."""

    def __init__(self, folder: Path, patient: str, number: int) -> None:
        self.folder = folder
        self.rows: list[dict[str, object]] = []
        self._identity = {"id": folder.name, "patient": patient, "visit": number}
        self._written: Counter[str] = Counter()

    def record(self, source: DicomFile, name: str, **facts: object) -> None:
        private = {
            "source_patient": source.patient,
            "source_name": name,
            "source_path": str(source.path),
        }
        self.rows.append(self._identity | private | facts)

    def write(self, image: Image, kind: str, source: DicomFile, name: str) -> Path:
        self._written[kind] += 1
        repeat = f"-{self._written[kind]}" if self._written[kind] > 1 else ""
        path = self.folder / f"{self.folder.name}_{kind}{repeat}.nii.gz"
        self.folder.mkdir(exist_ok=True)
        write_nifti(image, path)
        self.record(source, name, kind=kind, file=f"{self.folder.name}/{path.name}")
        return path


def _convert_patient(
    staged: Path, secret: bytes, damaged: Sequence[DicomFile], item: tuple[str, list[DicomFile]]
) -> list[dict[str, object]]:
    patient, files = item
    visits: dict[str, _Visit] = {}
    scans: dict[str, tuple[Grid, _Visit]] = {}  # by series

    def visit_of(file: DicomFile) -> _Visit:
        folder = staged / f"{patient}-{_pseudonym(secret, file.study, 5)}"
        return visits.setdefault(file.study, _Visit(folder, patient, len(visits) + 1))

    for series in by_series(file for file in files if file.modality not in MASK_MODALITIES):
        first, visit = series[0], visit_of(series[0])
        kind = sequence_kind(first.description) or "other"
        try:
            if kind == "localiser":
                raise RadstudyError("it is a localiser")
            scan = scan_of(series, damaged)
            _write_scan(scan, visit)
            scans[first.series] = scan.grid, visit
        except RadstudyError as error:
            visit.record(first, first.description, kind=kind, skipped=without_asides(str(error)))
    for file in sorted(
        (f for f in files if f.modality in MASK_MODALITIES),
        key=lambda f: (f.when, f.number, f.instance),
    ):
        try:
            drawn_on = [series for series in referenced_series(file) if series in scans]
            drawn_on = drawn_on or (list(scans) if len(scans) == 1 else [])
            if not drawn_on:
                raise RadstudyError("the scan that this mask was drawn on was not converted")
            _write_masks(file, *scans[drawn_on[0]])
        except RadstudyError as error:
            visit_of(file).record(
                file, file.description, kind="mask", skipped=without_asides(str(error))
            )
    return [row for visit in visits.values() for row in visit.rows]


def _write_scan(scan: DicomSeries, visit: _Visit) -> None:
    for channel, (first, frame) in enumerate(scan.firsts):
        kind = first.judge(frame.traits).kind or "other"
        volume = f"-volume{channel}" if scan.volume_count > 1 else ""
        path = visit.write(scan.image(channel), kind + volume, first, first.description)
        sidecar = path.with_name(path.name.replace(".nii.gz", ".json"))
        facts = as_sidecar(scan.acquisition(channel))
        sidecar.write_text(json.dumps(facts, indent=2) + "\n", "utf-8")


def _write_masks(file: DicomFile, grid: Grid, visit: _Visit) -> None:
    for structure in read_mask(file.path, Space({"its scan": Place(grid)})).structures:
        name = structure.name or ""
        kind = f"mask-{structure_kind(name) or 'other'}"
        try:
            if (drawn := structure.draw()) is None:
                raise RadstudyError("the structure is empty")
            require_inside(drawn, grid, "its scan")
            visit.write(Image(resample_mask(drawn, grid), grid), kind, file, name)
        except RadstudyError as error:
            visit.record(file, name, kind=kind, skipped=without_asides(str(error)))
