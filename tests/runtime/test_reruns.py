"""A cache that cannot be used, and a cluster with no worker."""

import time
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

import pytest

from radstudy.runtime import checkpoints, cluster, entries
from radstudy.runtime.cache import Cache
from radstudy.runtime.storable import Storable
from radstudy.runtime.workers import Workers


@dataclass(frozen=True)
class Answer(Storable, kind="test-answer"):
    value: int


def _denied(*_, **__):
    raise PermissionError(13, "Permission denied")


def test_a_colleagues_cache_is_read_where_it_can_be_and_otherwise_passed_over(
    tmp_path, monkeypatch
):
    cache = Cache(tmp_path)
    cache.fetch(lambda: "theirs", lambda: Answer(1))
    monkeypatch.setattr(entries, "save_plain", _denied)
    monkeypatch.setattr(checkpoints, "_SECONDS_BETWEEN_SAVES", -1)
    assert cache.fetch(lambda: "theirs", lambda: Answer(2)) == Answer(1)
    assert cache.fetch(lambda: "mine", lambda: Answer(3)) == Answer(3)
    monkeypatch.setattr(entries, "load_plain", _denied)
    monkeypatch.setattr(Path, "mkdir", _denied)
    assert cache.fetch(lambda: "theirs", lambda: Answer(4)) == Answer(4)
    assert Workers(1, checkpoints=cache.checkpoints("run")).map(abs, [-1, -2], "") == [1, 2]


def test_an_entry_that_was_cut_short_is_made_again(tmp_path):
    Cache(tmp_path).fetch(lambda: "key", lambda: Answer(1))
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:20])
    assert Cache(tmp_path).fetch(lambda: "key", lambda: Answer(2)) == Answer(2)
    assert Cache(tmp_path).fetch(lambda: "key", lambda: Answer(3)) == Answer(2)


def test_a_cluster_with_no_worker_says_so_and_goes_on_when_one_comes(monkeypatch, capsys):
    distributed = pytest.importorskip("distributed", reason="needs the extra [cluster]")
    monkeypatch.setattr(cluster, "_SECONDS_BETWEEN_LOOKS", 0.05)
    said = []

    def start_a_worker_once_asked():
        deadline = time.monotonic() + 30
        while not said and time.monotonic() < deadline:
            said.extend(line for line in capsys.readouterr().err.splitlines() if "Waiting" in line)
            time.sleep(0.2)
        empty.scale(1)

    with distributed.LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        protocol="tcp",
        processes=False,
        dashboard_address="127.0.0.1:0",
    ) as empty:
        Thread(target=start_a_worker_once_asked).start()
        assert Workers(scheduler=empty.scheduler_address).map(abs, [-1, -2], "") == [1, 2]
        assert [f"dask worker {empty.scheduler_address}" in line for line in said] == [True]
