import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from itertools import product
from pathlib import Path

import pytest

from radstudy import RadstudyError
from radstudy.runtime.guard import TABLE, output_file, output_folder


def _write(folder, text, *names):
    with output_folder("run", folder) as staged:
        for name in names:
            (staged / name).parent.mkdir(exist_ok=True)
            (staged / name).write_text(text)


def _contents(folder):
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.csv")}
    return {name: path.read_text() for name, path in files.items() if not name.startswith(".")}


def test_a_new_run_replaces_all_of_the_old_and_nothing_of_the_users(tmp_path):
    _write(tmp_path, "old", "a.csv", "tables/b.csv")
    (tmp_path / "tables/mine.csv").write_text("mine")
    _write(tmp_path, "new", "a.csv")
    assert _contents(tmp_path) == {"a.csv": "new", "tables/mine.csv": "mine"}


def test_a_full_disk_leaves_the_earlier_result(tmp_path):
    _write(tmp_path, "old", "a.csv")
    with pytest.raises(OSError, match="No space"), output_folder("run", tmp_path) as staged:
        (staged / "a.csv").write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert _contents(tmp_path) == {"a.csv": "old"}


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), output_folder("run", tmp_path / "deep/out"):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_a_second_run_into_the_folder_is_refused(tmp_path):
    with output_folder("run", tmp_path) as staged:
        (staged / "a.csv").write_text("first")
        with pytest.raises(RadstudyError, match="another run"):
            _write(tmp_path, "second", "a.csv")
    assert _contents(tmp_path) == {"a.csv": "first"}


@pytest.mark.parametrize("moves_before_the_stop", range(5))
def test_a_stop_while_files_move_mixes_nothing_and_is_taken_back(
    tmp_path, monkeypatch, moves_before_the_stop
):
    _write(tmp_path, "old", "a.csv", "b.csv")
    moves, replace = iter(range(moves_before_the_stop)), Path.replace

    def stopping(path, target):
        if next(moves, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stopping)
        _write(tmp_path, "new", "a.csv", "b.csv")
    assert len(set(_contents(tmp_path).values())) <= 1
    with pytest.raises(RadstudyError), output_folder("run", tmp_path):
        raise RadstudyError("this run fails")
    assert _contents(tmp_path) == {"a.csv": "old", "b.csv": "old"}


def _write_file(path, text, command="extract", **options):
    with output_file(command, path, TABLE, **options) as staged:
        staged.write_text(text)


def _refused_at_once(claim, message):
    with pytest.raises(RadstudyError, match=message), claim:
        pytest.fail("the work began")


def test_a_file_is_replaced_until_it_is_edited(tmp_path):
    _write_file(path := tmp_path / "f[1].csv", "one")
    _write_file(path, "two")
    dates = path.stat().st_atime_ns, path.stat().st_mtime_ns
    path.write_text("owt")
    os.utime(path, ns=dates)
    _refused_at_once(output_file("extract", path, TABLE), "was changed after")
    path.unlink()
    _write_file(path, "three")
    assert path.read_text() == "three"


def test_an_edit_or_a_new_file_made_during_the_work_is_kept(tmp_path):
    _write(tmp_path, "old", "a.csv")
    for name in ("b.csv", "a.csv"):
        with pytest.raises(RadstudyError, match=name), output_folder("run", tmp_path) as staged:
            (staged / name).write_text("new")
            (tmp_path / name).write_text("mine")
    assert _contents(tmp_path) == {"a.csv": "mine", "b.csv": "mine"}


def test_another_commands_file_is_named(tmp_path):
    _write(tmp_path, "run's", "a.csv")
    _refused_at_once(output_file("extract", tmp_path / "a.csv", TABLE), "`radstudy run`")
    _refused_at_once(output_folder("validate", tmp_path, ["a.csv"]), "`radstudy run`")


def test_an_input_is_known_by_any_spelling_though_it_is_the_commands_own(tmp_path, monkeypatch):
    _write_file(tmp_path / "data/f.csv", "read")
    (tmp_path / "link").symlink_to(tmp_path / "data")
    (tmp_path / "alias.csv").symlink_to(tmp_path / "data/f.csv")
    monkeypatch.chdir(tmp_path)
    spellings = ["data/f.csv", "link/f.csv", "data/../data/./f.csv", tmp_path / "data/f.csv"]
    for output, read in product(spellings, [*spellings, "alias.csv"]):
        _refused_at_once(output_file("extract", output, TABLE, reads=[read]), "one of its inputs")
    _refused_at_once(output_file("extract", "alias.csv", TABLE), "is a link")
    _write_file("link/f.csv", "again")
    assert _contents(tmp_path / "data") == {"f.csv": "again"}


def test_a_way_through_a_folder_that_does_not_exist_hides_nothing(tmp_path):
    (tmp_path / "f.csv").write_text("mine")
    _refused_at_once(output_file("extract", tmp_path / "none/../f.csv", TABLE), "exists already")
    assert [path.name for path in tmp_path.iterdir()] == ["f.csv"]


@pytest.mark.parametrize(
    "carry", [shutil.move, partial(shutil.copytree, copy_function=shutil.copy)]
)
def test_a_moved_or_copied_folder_is_still_the_commands_own(tmp_path, carry):
    _write(tmp_path / "here", "old", "a.csv", "b.csv")
    carry(tmp_path / "here", tmp_path / "there")
    _write(tmp_path / "there", "new", "a.csv")
    assert _contents(tmp_path / "there") == {"a.csv": "new"}


def test_a_whole_output_without_a_record_is_taken_over_only_if_it_comes_out_the_same(tmp_path):
    def write(text):
        with output_folder("preprocess", tmp_path, ["a.csv", "b.csv"]) as staged:
            (staged / "a.csv").write_text("same")
            (staged / "b.csv").write_text(text)

    (tmp_path / "a.csv").write_text("same")
    (tmp_path / "b.csv").write_text("same")
    with pytest.raises(RadstudyError, match=r"b\.csv, which exists already"):
        write("other")
    write("same")
    write("other")
    assert _contents(tmp_path) == {"a.csv": "same", "b.csv": "other"}


def _as_the_first_release(folder, *names):
    ledgers = folder / ".radstudy-results"
    ledgers.mkdir(parents=True)
    for age, path in [(90, ledgers / "lock"), *((60, folder / name) for name in names)]:
        path.write_text("old")
        os.utime(path, (time.time() - age,) * 2)
    (ledgers / "files.json").write_text(json.dumps([*names, "../outside.csv"]))
    os.utime(ledgers / "files.json", (time.time() - 59,) * 2)


@pytest.mark.parametrize("copy", [shutil.copy2, shutil.copy])
def test_a_folder_of_the_first_release_can_be_run_again_by_its_own_command(tmp_path, copy):
    _as_the_first_release(tmp_path / "first", "report.html", "model.radstudy", "a.csv", "b.csv")
    folder = shutil.copytree(tmp_path / "first", tmp_path / "out", copy_function=copy)
    copy(tmp_path / "first/a.csv", folder / "a.csv")  # a copy may take this one last
    copy(tmp_path / "first/a.csv", tmp_path / "outside.csv")
    _refused_at_once(output_folder("validate", folder, ["report.html"]), "`radstudy run`")
    _write(folder, "new", "a.csv")
    assert _contents(folder) == {"a.csv": "new"}
    assert (tmp_path / "outside.csv").exists()


def test_an_edit_in_a_folder_of_the_first_release_is_kept(tmp_path):
    _as_the_first_release(tmp_path, "report.html", "model.radstudy", "a.csv")
    (tmp_path / "a.csv").write_text("mine")
    _refused_at_once(output_folder("run", tmp_path), r"a\.csv, which was changed")


_KILLED = """
import os, pathlib, signal, sys
from radstudy.runtime.guard import output_folder
moves, replace = iter(range(int(sys.argv[2]))), pathlib.Path.replace
def dying(path, target):
    if next(moves, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(path, target)
pathlib.Path.replace = dying
with output_folder("run", sys.argv[1]) as staged:
    for name in ("a.csv", "c.csv"):
        (staged / name).write_text("killed")
"""


@pytest.mark.parametrize("moves", range(5))
def test_after_a_kill_the_old_results_return_and_a_rerun_works(tmp_path, moves):
    _write(tmp_path, "old", "a.csv", "b.csv")
    killed = subprocess.run([sys.executable, "-c", _KILLED, tmp_path, str(moves)], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert len(set(_contents(tmp_path).values())) <= 1
    with output_folder("run", tmp_path) as staged:
        assert _contents(tmp_path) == {"a.csv": "old", "b.csv": "old"}
        (staged / "c.csv").write_text("new")
    assert _contents(tmp_path) == {"c.csv": "new"}
    assert len(list(tmp_path.rglob("*.csv"))) == 1


def test_two_files_of_one_folder_are_written_at_once(tmp_path):
    with output_file("extract", tmp_path / "a.csv", TABLE) as staged:
        staged.write_text("a")
        _write_file(tmp_path / "b.csv", "b")
    assert _contents(tmp_path) == {"a.csv": "a", "b.csv": "b"}
