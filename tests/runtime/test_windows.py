"""What differs on Windows, simulated: drives, open files, code pages, names and backslashes."""

import ast
import io
import ntpath
import os
import random
import re
import sys
from pathlib import Path

import pytest

import radstudy
from radstudy import RadstudyError
from radstudy.cli import main
from radstudy.runtime.guard import output_folder
from radstudy.runtime.names import file_names, path_from
from radstudy.runtime.toml_file import read_toml

NAMES = ("a.csv", "b.csv", "c.csv")


def test_another_drive_is_named_in_full(tmp_path, monkeypatch):
    assert path_from(tmp_path / "out", tmp_path / "study") == "../study"
    monkeypatch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("D:/study", "C:/out"))
    assert path_from(tmp_path / "out", tmp_path / "study") == (tmp_path / "study").as_posix()


def _write(folder, text):
    with output_folder("run", folder) as staged:
        for name in NAMES:
            (staged / name).write_text(text)


@pytest.mark.parametrize("held", NAMES)
@pytest.mark.parametrize("refuses", ["open", "replace"])
def test_a_result_open_in_excel_leaves_the_old_results_whole(tmp_path, monkeypatch, held, refuses):
    _write(tmp_path, "old")
    real = getattr(Path, refuses)

    def as_on_windows(path, *given, **options):
        if path == tmp_path / held and given != ("rb",):
            raise PermissionError(13, "The file is being used by another process")
        return real(path, *given, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, refuses, as_on_windows)
        with pytest.raises(RadstudyError, match=f"{held}.*open in another program"):
            _write(tmp_path, "new")
    assert [(tmp_path / name).read_text() for name in NAMES] == ["old"] * 3
    _write(tmp_path, "new")
    assert [(tmp_path / name).read_text() for name in NAMES] == ["new"] * 3


def test_a_path_that_the_console_cannot_show_is_no_error(demo_cohort, tmp_path, monkeypatch):
    console, study = io.TextIOWrapper(io.BytesIO(), "cp1252"), tmp_path / "研究" / "étude.toml"
    monkeypatch.setattr(sys, "stdout", console)
    monkeypatch.setattr(sys, "argv", ["", "init", str(demo_cohort.parent), "-o", str(study)])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert study.exists()
    assert r"\u7814\u7a76/étude.toml".encode("cp1252") in console.buffer.getvalue()


@pytest.mark.parametrize(
    "typed",
    [
        r"C:\Users\ann\cases.csv",
        r"C:\new\table.csv",  # valid TOML, with a line break and a tab
        r"data\features.csv",
        r"scans\{id}\t1.nii.gz",
        r"\\nas\brain",
        "D:\\scans\\",
    ],
)
def test_a_backslashed_path_is_shown_as_it_must_be_typed(tmp_path, typed):
    (study := tmp_path / "study.toml").write_text(f'[cohort]\nid = "id"\ntable = "{typed}"\n')
    with pytest.raises(RadstudyError, match=f"line 3: .*'{re.escape(typed)}'"):
        read_toml(study)
    study.write_text(f"table = '{typed}'")
    assert read_toml(study) == {"table": typed}


def test_backslashes_that_are_meant_pass(tmp_path):
    (study := tmp_path / "study.toml").write_text(
        '# not "C:\\Users"\n'
        r'a = ["C:\\new\\t.csv", "Two\nlines", "a \"b\", c", "\u00e9.csv"]' + "\n"
        r"""b = 'say "C:\Users"'"""
    )
    assert read_toml(study) == {
        "a": [r"C:\new\t.csv", "Two\nlines", 'a "b", c', "é.csv"],
        "b": r'say "C:\Users"',
    }


def test_names_from_ids_are_legal_and_distinct():
    rng = random.Random(0)
    ids = ["CON", "nul", "Com1", "aux.1", "..", "x ", "Я" * 90, "Я" * 91, "a" * 300, "A" * 300]
    ids += ["".join(rng.choices('aAéÉ.%41 /\\:*?"<>|\t', k=rng.randint(1, 4))) for _ in range(3000)]
    names = file_names(ids)
    assert len({name.casefold() for name in names.values()}) == len(set(ids))
    for name in names.values():
        assert re.fullmatch(r"[\w%+~-]{1,100}", name, re.ASCII)
        assert name.upper() not in ("CON", "NUL", "COM1")
    assert file_names(["Case-01", "b/2"]) == {"Case-01": "Case-01", "b/2": "b%2F2"}


def test_no_text_is_read_or_written_in_the_systems_own_encoding():
    without = []
    for source in Path(radstudy.__file__).parent.rglob("*.py"):
        for call in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(call, ast.Call):
                text = ast.unparse(call)
                name = ast.unparse(call.func)
                is_text = name.endswith((".read_text", ".write_text", "TextIOWrapper")) or (
                    re.fullmatch(r"(.*(path|file|\)).)?open", name)
                    and not re.search(r"'[rwax]\+?b'", text)
                )
                if is_text and not re.search("utf.8|encoding|ascii", text):
                    without.append(f"{source.name}: {text}")
    assert without == []
