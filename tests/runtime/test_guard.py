import errno
from pathlib import Path

import pytest

from radstudy import RadstudyError
from radstudy.runtime.guard import output_folder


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
