import os
import signal
import socket
from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster

from made_up_sea import saved, sst_field
from sspkeras import parallel
from sspkeras.parallel import map_chunks
from sspkeras.sources import open_surface
from sspkeras.sources.surface import archive as surface
from sspkeras_edge.errors import InputError


def test_results_come_in_order_and_few_chunks_are_taken_ahead():
    taken = []
    chunks = (taken.append(n) or (len, ("chunk", n)) for n in range(10**6))  # shaped like a task
    results = map_chunks(lambda chunk: chunk[1][1], chunks)
    assert [next(results) for _ in range(50)] == list(range(50))
    assert len(taken) <= 50 + parallel.CHUNKS_PER_THREAD * os.cpu_count()
    assert list(map_chunks(abs, [])) == []


def test_an_input_error_reaches_the_caller():
    with pytest.raises(InputError, match=r"^b\.nc: no such file"):
        list(map_chunks(partial(open_surface, field="sst"), [sst_field(), "b.nc"]))


def test_an_address_with_no_scheduler_is_one_line(monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved, pytest.raises(InputError, match="no Dask scheduler answers"):
        reserved.bind(("127.0.0.1", 0))
        list(map_chunks(abs, [1], scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}"))


@pytest.mark.slow
def test_matching_on_two_workers_survives_losing_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(sst_field(range(160), step=1), tmp_path / "data" / "sst.nc")
    archive = open_surface("data/sst.nc", "sst")
    random = np.random.default_rng(0)
    points = random.uniform(9, 15, 2000), random.uniform(175, 185, 2000)
    time = archive.start[0] + random.integers(0, 160 * 86400, 2000)
    expected = archive.stencils(*points, time)

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        with Client(cluster) as client:
            workers = list(client.run(os.getpid).values())
            client.run(os.chdir, "/")  # workers needn't share our working folder

        def killing_midway(*arguments, **keywords):
            for count, result in enumerate(map_chunks(*arguments, **keywords)):
                if count == 5:
                    os.kill(workers.pop(), signal.SIGKILL)
                yield result

        monkeypatch.setattr(surface, "map_chunks", killing_midway)
        found = archive.stencils(*points, time, scheduler=cluster.scheduler_address)
    assert len(workers) == 1
    assert expected.usable.all()
    np.testing.assert_equal(vars(found), vars(expected))
