"""Permutations and gap references on executors, and on a real Dask cluster over loopback."""

import os
import platform
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import dask.config
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin
from threadpoolctl import threadpool_info, threadpool_limits

import gpulag
from gpulag.pipeline import dask_cluster, workers
from gpulag.pipeline.workers import Workers
from gpulag_backends import NumpyBackend
from support.checks import assert_same_tables
from support.fit_reference import planted

# Dask leaves some of its own sockets to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

# So loose that shuffled cubes hold clusters too, which makes the p-values differ.
LOOSE = {"min_genes": 2, "min_times": 2, "epsilon": 0.2, "permutations": 40, "seed": 5}
CUBE = gpulag.simulate(genes=200, samples=5, times=8, clusters=1, cluster_genes=8).cube


def local_cluster(n_workers, **options):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        **options,
    )


def gpulag_command(*words):
    command = [sys.executable, "-c", "from gpulag_cli.main import app; app()", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def run_jobs(scheduler, task, count=1):
    return list(Workers(scheduler).map(NumpyBackend.open(), task, range(count), work=0))


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster, set_as_default=False) as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


@pytest.fixture(scope="module")
def mined():
    result = gpulag.mine(CUBE, **LOOSE)
    assert result.clusters.p_value.nunique() > 2
    return result


@pytest.fixture(params=["address", "client", "cluster", "threads", "processes"])
def scheduler(request):
    if request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    elif request.param == "processes":
        with ProcessPoolExecutor(2, get_context("spawn")) as pool:
            yield pool
    else:
        client = request.getfixturevalue("client")
        yield {"address": client.scheduler.address, "client": client, "cluster": client.cluster}[
            request.param
        ]
        assert client.status == "running"


def test_results_equal_a_local_run(scheduler, mined):
    spread = gpulag.mine(CUBE, scheduler=scheduler, **LOOSE)
    assert_same_tables(spread, mined)
    assert "permutations: 40 jobs on numpy (the job is too small" in spread.run["notes"][-1]

    means, errors, _ = planted(1500, noise=1)
    here, there = (
        gpulag.cluster(means, errors=errors, max_k=5, scheduler=each) for each in (None, scheduler)
    )
    pd.testing.assert_frame_equal(here.gap, there.gap, check_exact=True)
    pd.testing.assert_frame_equal(here.genes, there.genes, check_exact=True)
    assert "ran the fits for the gap statistic" in there.run["notes"][-1]


def test_the_command_takes_an_address(client, mined, tmp_path):
    gpulag.simulate(genes=200, samples=5, times=8, clusters=1, cluster_genes=8).save(
        tmp_path / "in", npz=True
    )
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in LOOSE.items()]
    flags += ["--scheduler", client.scheduler.address, "--no-report"]
    done = gpulag_command("mine", tmp_path / "in" / "cube.npz", "--out", tmp_path / "out", *flags)
    assert "The scheduler has 2 workers." in done.stderr
    assert "40 jobs on numpy" in done.stderr
    assert_same_tables(gpulag.load_result(tmp_path / "out"), mined)


class Killer(SchedulerPlugin):
    """Kills the given workers once ten jobs are done."""

    def __init__(self, pids):
        self.pids, self.done = pids, 0

    def transition(self, key, start, finish, *args, **kwargs):
        self.done += (start, finish) == ("processing", "memory")
        while self.done > 10 and self.pids:
            os.kill(self.pids.pop(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)


@pytest.mark.parametrize("count", [1, 2])
def test_killed_workers_change_nothing(cluster, client, mined, count):
    pids = list(client.run(os.getpid).values())
    killer = Killer(pids[:count])
    cluster.scheduler.add_plugin(killer, name="killer")
    try:
        assert_same_tables(gpulag.mine(CUBE, scheduler=client, **LOOSE), mined)
    finally:
        cluster.scheduler.remove_plugin("killer")
    client.wait_for_workers(2, timeout=60)
    assert len(set(client.run(os.getpid).values()) - set(pids)) == count


def test_each_worker_receives_the_data_once(client):
    def receipts(dask_worker):
        return len(dask_worker.transfer_incoming_log)

    before = sum(client.run(receipts).values())
    found = run_jobs(client, partial(_pid_after_a_pause, os.urandom(20_000_000)), count=60)
    assert len(set(found)) == 2
    # One worker has it from the scheduler, and the other from that one.
    assert sum(client.run(receipts).values()) - before == 1


def _pid_after_a_pause(data, backend, job):
    time.sleep(0.1)
    return os.getpid()


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it tests glibc's allocator")
def test_workers_reuse_memory_despite_dasks_setting(client):
    assert all(client.run(os.getenv, "MALLOC_TRIM_THRESHOLD_").values())
    assert run_jobs(client, _page_faults) < [5000]


def _page_faults(backend, job):
    import resource

    before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    for _ in range(200):
        np.ones(1 << 18)  # 512 pages
    return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before


def test_workers_that_are_our_own_threads_leave_the_allocator_alone(monkeypatch):
    monkeypatch.setattr(workers, "reuse_freed_memory", lambda: pytest.fail("it was tuned"))
    with (
        ThreadPoolExecutor(1) as pool,
        local_cluster(1, processes=False, protocol="tcp") as threads,
        Client(threads, set_as_default=False) as client,
    ):
        for scheduler in (None, pool, client):
            assert run_jobs(scheduler, partial(_pid_after_a_pause, None)) == [os.getpid()]


@pytest.fixture
def short_wait(monkeypatch):
    monkeypatch.setattr(dask_cluster, "_SECONDS_BETWEEN_LOOKS", 0.05)
    with dask.config.set({"gpulag.worker-wait": "200ms"}):
        yield


def test_losing_every_worker_is_an_error_after_the_wait(short_wait):
    with (
        local_cluster(1) as doomed,
        dask_cluster.connected(doomed) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        (nanny,) = doomed.workers.values()
        waiting = pool.submit(run_jobs, client, partial(_pid_after_a_pause, None), count=600)
        while not (doomed.scheduler.tasks or waiting.done()):
            time.sleep(0.05)
        doomed.sync(nanny.close)
        with pytest.raises(gpulag.SchedulerError, match=r"none joined within 0\.2 s"):
            waiting.result(60)


def test_workers_lost_before_the_first_job_count_too(short_wait):
    with (
        local_cluster(1, processes=False, protocol="tcp") as doomed,
        dask_cluster.connected(doomed) as client,
    ):
        doomed.sync(next(iter(doomed.workers.values())).close)
        with pytest.raises(gpulag.SchedulerError, match="all the Dask workers stopped"):
            run_jobs(client, _open_nothing)


def test_a_closed_cluster_or_client_is_a_clear_error():
    with local_cluster(0) as closed, Client(closed, set_as_default=False) as client:
        pass
    for scheduler in (closed, client):
        with pytest.raises(gpulag.SchedulerError, match="closed"):
            gpulag.mine(CUBE, scheduler=scheduler, **LOOSE)


def test_the_documented_commands_listen_only_on_loopback(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "workers.md").read_text(encoding="utf-8")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    page = page.replace(":8786", f":{port}").replace(":8787", ":0")
    page = page.replace("--nworkers 8", "--nworkers 1").replace(
        "dask scheduler", f"dask scheduler --port {port}"
    )
    commands = re.findall(r"dask (?:scheduler|worker) [^&\n]*", page)
    started = [
        psutil.Popen([sys.executable, "-m", *shlex.split(command)], cwd=tmp_path)
        for command in commands
    ]
    try:
        with Client(f"tcp://127.0.0.1:{port}", timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        family = [each for parent in started for each in (parent, *parent.children(recursive=True))]
        sockets = [each for process in family for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    finally:
        for process in reversed(started):
            process.terminate()
            process.wait(60)


def test_a_cluster_may_get_its_workers_late(mined, short_wait):
    with local_cluster(0) as empty, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(gpulag.mine, CUBE, scheduler=empty.scheduler_address, **LOOSE)
        while not (empty.scheduler.tasks or waiting.done()):
            time.sleep(0.05)
        time.sleep(0.5)  # longer than the wait for workers that have died
        empty.scale(1)
        assert_same_tables(waiting.result(60), mined)


def test_losing_the_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(dask_cluster, "_SECONDS_TO_CONNECT", 1)
    with local_cluster(0) as empty, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(gpulag.mine, CUBE, scheduler=empty.scheduler_address, **LOOSE)
        while not (empty.scheduler.tasks or waiting.done()):
            time.sleep(0.05)
        empty.close()
        with pytest.raises(gpulag.SchedulerError, match="scheduler was lost"):
            waiting.result(60)


def test_the_command_reports_a_lost_scheduler_in_one_line(tmp_path):
    np.savez(tmp_path / "cube.npz", values=CUBE.values)
    with local_cluster(0) as empty, ThreadPoolExecutor(1) as pool:
        words = "mine", tmp_path / "cube.npz", "--out", tmp_path / "out", "--min-genes=5", "--quiet"
        where = "--permutations=9", "--scheduler", empty.scheduler_address
        waiting = pool.submit(gpulag_command, *words, *where)
        while not (empty.scheduler.tasks or waiting.done()):
            time.sleep(0.05)
        empty.close()
        done = waiting.result()
    assert (done.returncode, (tmp_path / "out").exists()) == (1, False)
    assert done.stderr == "Error: the Dask scheduler was lost, or cancelled the jobs\n"


def test_a_named_back_end_holds_for_the_workers(client):
    found = gpulag.mine(CUBE, scheduler=client, backend="numpy", **LOOSE)
    assert "40 jobs on numpy (requested)" in found.run["notes"][-1]


def test_workers_with_another_version_or_none_are_refused(client, monkeypatch):
    monkeypatch.setattr(gpulag, "__version__", "9.9")
    with pytest.raises(gpulag.SchedulerError, match=r"a worker has gpulag 0\..* this is 9\.9"):
        gpulag.mine(CUBE, scheduler=client, **LOOSE)
    monkeypatch.setitem(sys.modules, "only_here", sys.modules[__name__])
    monkeypatch.setattr(_pid_after_a_pause, "__module__", "only_here")
    with pytest.raises(gpulag.SchedulerError, match=r"cannot load .*only_here.* install"):
        run_jobs(client, _pid_after_a_pause)


def _open_nothing(backend, job):
    Path("no such file").read_text()


def test_a_workers_own_error_is_not_blamed_on_the_scheduler(client):
    with pytest.raises(FileNotFoundError):
        run_jobs(client, _open_nothing)


def test_a_closed_executor_is_a_clear_error():
    with ThreadPoolExecutor(1) as pool:
        pass
    with pytest.raises(gpulag.SchedulerError, match="takes no jobs"):
        gpulag.mine(CUBE, scheduler=pool, **LOOSE)


def _die(backend, job):
    os._exit(1)


def test_a_broken_executor_is_a_clear_error():
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
        pytest.raises(gpulag.SchedulerError, match="executor stopped"),
    ):
        run_jobs(pool, _die)


@pytest.mark.parametrize("kind", ["refuses", "silent", "no port"])
def test_an_unreachable_scheduler_is_reported_before_reading(kind, tmp_path):
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        if kind == "silent":
            other.listen()
        address = "127.0.0.1" + f":{other.getsockname()[1]}" * (kind != "no port")
        done = gpulag_command("cluster", "absent.tsv", "--out", tmp_path, "--scheduler", address)
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: no Dask scheduler answers at {address} (")
    assert len(done.stderr.splitlines()) == 1


def test_a_workers_address_is_not_a_schedulers(client):
    with pytest.raises(gpulag.SchedulerError, match="it is a Worker"):
        gpulag.mine(CUBE, scheduler=next(iter(client.nthreads())))


def test_missing_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(gpulag.SchedulerError, match="dask extra"):
        gpulag.mine(CUBE, scheduler="tcp://127.0.0.1:8786")


@pytest.mark.parametrize("scheduler", ["", 4, True, SimpleNamespace(asynchronous=True)])
def test_other_schedulers_are_refused(scheduler):
    with pytest.raises(gpulag.ParameterError, match="address"):
        gpulag.mine(CUBE, scheduler=scheduler)


def test_no_data_is_sent_when_there_are_no_jobs(client, monkeypatch):
    monkeypatch.setattr(client, "submit", lambda *_, **__: pytest.fail("the data was sent"))
    found = gpulag.mine(CUBE, min_genes=100, permutations=5, scheduler=client)
    assert found.clusters.empty
    assert "needed none" in found.run["notes"][-1]


def test_an_unused_scheduler_is_noted():
    with ThreadPoolExecutor(1) as pool:
        assert "needed none" in gpulag.mine(CUBE, scheduler=pool).run["notes"][-1]


def test_overlapping_jobs_hold_and_then_restore_the_blas_threads():
    def blas_threads():
        return max(each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"])

    with threadpool_limits(2, "blas"):
        first, second = (NumpyBackend.open().own_threads_only() for _ in range(2))
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == 1
        second.__exit__(None, None, None)
        assert blas_threads() == 2
