"""Saving while other runs save to the same folder, and while signals arrive."""

import itertools
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

from gpulag import OutputError
from gpulag.results.folder import publish

posix_only = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
OWN = {"notes.txt": "mine", "plots/one.png": "mine too"}


def save(out, run, force=False, meanwhile=lambda: None):
    def write(path):
        path.write_text(run)
        meanwhile()

    files = {"table.tsv": write, f"{run}.html": lambda path: path.write_text(run)}
    publish(out, files, {"command": "mine", "run": run}, force=force)


def saved_with_own_files(parent):
    out = parent / "out"
    save(out, "earlier")
    (out / "plots").mkdir()
    for name, text in OWN.items():
        (out / name).write_text(text)
    return out


def whole_run(out, own=None):
    """The one run whose files are there, with the user's own and with nothing left beside them."""
    assert list(out.parent.iterdir()) == [out]
    found = {p.relative_to(out).as_posix(): p.read_text() for p in out.rglob("*") if p.is_file()}
    run = json.loads(found.pop("run.json"))["run"]
    assert found == {"table.tsv": run, f"{run}.html": run} | (own or {})
    return run


def before_rename(monkeypatch, number, action):
    rename, calls = Path.rename, itertools.count()

    def renaming(source, to):
        if next(calls) == number:
            action()
        return rename(source, to)

    monkeypatch.setattr(Path, "rename", renaming)


@pytest.fixture(params=["posix", "windows"])
def renaming_rules(request, monkeypatch):
    rename = Path.rename

    def never_onto_anything(source, to):
        if to.exists():
            raise FileExistsError(17, "File exists")
        return rename(source, to)

    if request.param == "windows":
        monkeypatch.setattr(Path, "rename", never_onto_anything)


@pytest.mark.parametrize("exists", [False, True])
def test_the_later_of_two_runs_is_refused(tmp_path, monkeypatch, renaming_rules, exists):
    out = tmp_path / "out"
    if exists:
        out.mkdir()
    before_rename(monkeypatch, 0, lambda: save(out, "quick"))
    with pytest.raises(OutputError, match="already holds a result"):
        save(out, "slow")
    assert whole_run(out) == "quick"


# Replacing a result that has two of the user's entries takes six renames.
@pytest.mark.parametrize("step", range(6))
def test_a_forced_run_may_cut_in_at_any_step(tmp_path, monkeypatch, renaming_rules, step):
    out, cut_in = saved_with_own_files(tmp_path), []
    before_rename(monkeypatch, step, lambda: cut_in.append(save(out, "quick", force=True)))
    save(out, "slow", force=True)
    assert (whole_run(out, OWN), len(cut_in)) == ("slow", 1)


@pytest.mark.parametrize("step", range(6))
def test_a_failed_rename_is_undone(tmp_path, monkeypatch, step):
    def fail():
        raise PermissionError(13, "Permission denied")

    out = saved_with_own_files(tmp_path)
    before_rename(monkeypatch, step, fail)
    with pytest.raises(OutputError, match="Permission denied"):
        save(out, "new", force=True)
    assert whole_run(out, OWN) == "earlier"


def test_what_cannot_be_moved_back_is_kept_and_named(tmp_path, monkeypatch):
    def take_the_name():
        out.mkdir()
        (out / "other.txt").write_text("another program's")

    out = saved_with_own_files(tmp_path)
    before_rename(monkeypatch, 5, take_the_name)
    with pytest.raises(OutputError, match=r"previous could not be moved back"):
        save(out, "new", force=True)
    (previous,) = tmp_path.glob("out.*.previous")
    assert {name: (previous / name).read_text() for name in OWN} == OWN
    assert (previous / "table.tsv").read_text() == "earlier"


@pytest.mark.parametrize("force", [False, True])
def test_a_folder_that_the_user_fills_meanwhile_is_left_alone(tmp_path, force):
    out = tmp_path / "out"
    out.mkdir()
    with pytest.raises(OutputError, match="no gpulag result"):
        save(out, "new", force, lambda: (out / "table.tsv").write_text("mine"))
    assert [path.read_text() for path in tmp_path.glob("*/*")] == ["mine"]


def test_a_users_file_that_appears_at_the_last_moment_is_not_replaced(tmp_path, monkeypatch):
    out = saved_with_own_files(tmp_path)
    before_rename(monkeypatch, 2, lambda: (out / "new.html").write_text("mine"))
    with pytest.raises(OutputError, match=r"new\.html was not written by gpulag"):
        save(out, "new", force=True)
    assert whole_run(out, OWN | {"new.html": "mine"}) == "earlier"


def test_saving_keeps_the_folders_mode_and_the_hosts_handlers(tmp_path):
    out, stops = tmp_path / "out", (signal.SIGINT, signal.SIGTERM)
    out.mkdir(0o700)
    mode, handlers = out.stat().st_mode, [*map(signal.getsignal, stops)]
    save(out, "first")
    with ThreadPoolExecutor(1) as thread:
        thread.submit(save, out, "second", force=True).result()
    assert (whole_run(out), out.stat().st_mode) == ("second", mode)
    assert [*map(signal.getsignal, stops)] == handlers


def _race(out, run, force, start):
    try:
        save(out, run, force, meanwhile=lambda: start.wait(30))
    except OutputError as error:
        return str(error)
    return "saved"


def test_races_between_processes(tmp_path):
    context, runs = get_context("spawn"), ["a", "b", "c"]
    with context.Manager() as manager, ProcessPoolExecutor(len(runs), context) as pool:
        start = manager.Barrier(len(runs))

        def race(out, force):
            started = [pool.submit(_race, out, run, force, start) for run in runs]
            return [each.result() for each in started]

        for turn in range(20):
            out = tmp_path / f"plain{turn}" / "out"
            if turn % 2:
                out.mkdir(parents=True)
            said = race(out, force=False)
            assert said.pop(runs.index(whole_run(out))) == "saved"
            assert all("already holds a result" in each for each in said)

            out = saved_with_own_files(tmp_path / f"forced{turn}")
            assert race(out, force=True) == ["saved"] * len(runs)
            assert whole_run(out, OWN) in runs


# The real application, with one more command. It signals itself at the given step of saving.
COMMAND = """
import itertools, os, signal, sys, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from gpulag.results.folder import publish
from gpulag_cli.main import app

@app.command()
def save(out: Path, number: int, step: str, ignored: bool = False):
    def reach(here, pause=0):
        if here == step:
            os.kill(os.getpid(), number)
            time.sleep(0 if ignored else pause)

    def write(path):
        path.write_text("new")
        reach("writing", pause=600)

    if ignored:
        signal.signal(number, signal.SIG_IGN)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(reach, "computing", pause=600).result()
    rename, calls = Path.rename, itertools.count()
    Path.rename = lambda *paths: (reach(str(next(calls))), rename(*paths))
    files = {"table.tsv": write, "new.html": write}
    publish(out, files, {"command": "mine", "run": "new"}, force=True)

# As in a terminal, however the tests were started.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
app()
"""


def signalled(out, name, step, *flags):
    words = "save", str(out), str(int(signal.Signals[name])), step, *flags
    done = subprocess.run([sys.executable, "-c", COMMAND, *words], capture_output=True, timeout=60)
    assert done.stderr == b""
    return done.returncode


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
@pytest.mark.parametrize("step", ["computing", "writing", "2", "4", "5"])
def test_a_signal_leaves_one_whole_result(tmp_path, name, step):
    out = saved_with_own_files(tmp_path)
    assert signalled(out, name, step) == -signal.Signals[name]
    assert whole_run(out, OWN) == ("new" if step.isdigit() else "earlier")


@posix_only
@pytest.mark.parametrize("step", ["writing", "4"])
def test_nohup_is_respected(tmp_path, step):
    out = saved_with_own_files(tmp_path)
    assert signalled(out, "SIGHUP", step, "--ignored") == 0
    assert whole_run(out, OWN) == "new"


@posix_only
@pytest.mark.parametrize("step", ["writing", "3", "4", "5"])
def test_a_crash_hides_no_file_and_blocks_no_later_run(tmp_path, step):
    out = saved_with_own_files(tmp_path)
    assert signalled(out, "SIGKILL", step) == -signal.SIGKILL
    in_sight = [path.read_text() for path in tmp_path.glob("out*/**/*") if path.is_file()]
    assert {*OWN.values(), "earlier"} <= set(in_sight)
    save(out, "later", force=True)
    assert (out / "table.tsv").read_text() == "later"
