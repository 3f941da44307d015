"""`auto` on a card that it has never seen, which stand-ins play."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from typer.testing import CliRunner

import gpulag
from gpulag.simulation import self_check
from gpulag_backends import Backend, Check, choice, choose_backend, verdicts
from gpulag_backends.cupy_backend import CupyBackend
from gpulag_cli.main import app
from support.fit_reference import planted

MEDIUM, HUGE = 1e10, 1e12
AUTOMATIC = "a GPU works and the job is large"


@dataclass(frozen=True)
class Card(Backend):
    """Computes with NumPy, and fails once it has been sent `healthy_for` arrays."""

    failure: Exception | None = None
    healthy_for: int = 0
    sent: list = field(default_factory=list)

    def to_device(self, array):
        self.sent.append(array.size)
        if self.failure and len(self.sent) > self.healthy_for:
            raise self.failure
        return array

    def to_host(self, array):
        return array

    def release_memory(self):
        raise RuntimeError("CUDA refuses every call after an illegal address")


class Inexact(Card):
    def to_device(self, array):
        return array.astype(np.float16).astype(array.dtype) if array.dtype == np.float32 else array


class Lossy(Card):
    """Its arithmetic is right, but it returns all else reversed."""

    def to_host(self, array):
        return array if array.shape == (256, 256) else np.flip(array)


@pytest.fixture
def plug_in(monkeypatch, tmp_path):
    monkeypatch.setattr(verdicts, "cache_folder", lambda: tmp_path / "cache")

    def plug(kind=Card, **changes):
        card = kind("cupy", np, "cpu", "a stand-in", 1 << 21, kernel_cache=tmp_path / "kernels")
        card = replace(card, **changes)
        monkeypatch.setattr(CupyBackend, "open", lambda threads: replace(card, cpu_threads=threads))
        return card

    return plug


@pytest.fixture
def every_job_is_huge(monkeypatch):
    monkeypatch.setattr(choice, "_SMALLEST_GPU_JOB", 0)
    monkeypatch.setattr(choice, "_WORK_OF_COMPILING", 0)


class Examiner:
    def __init__(self, outcome=None):
        self.outcome, self.calls = outcome, 0

    def __call__(self, backend):
        self.calls += 1
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome

    def choose(self, work=HUGE, version="1", request="auto"):
        return choose_backend(request, work=work, threads=1, check=Check(version, self))


def test_a_card_is_checked_once_for_each_version_card_and_driver(plug_in):
    examiner, _ = Examiner(), plug_in()
    with ThreadPoolExecutor(4) as pool:
        assert {each.name for each in pool.map(examiner.choose, [HUGE] * 4)} == {"cupy"}
    assert examiner.calls == 1
    examiner.choose(version="2")
    for change in ("hardware", "serial", "software"):
        plug_in(**{change: "another"})
        examiner.choose()
    assert examiner.calls == 5


def test_a_wrong_card_is_remembered_and_only_auto_avoids_it(plug_in):
    examiner, _ = Examiner("it is wrong"), plug_in()
    for chosen in (examiner.choose(), examiner.choose()):
        assert (chosen.name, chosen.threads) == ("numpy", 1)
        assert "ran on the CPU, because the GPU failed its check: it is wrong" in chosen.note
    assert examiner.choose(request="cupy").name == "cupy"
    assert examiner.calls == 1


def test_an_error_in_the_check_is_not_held_against_the_card(plug_in):
    plug_in()
    assert "the card is busy" in Examiner(RuntimeError("the card is busy")).choose().note
    assert Examiner().choose().name == "cupy"


def test_a_medium_job_takes_the_card_only_while_its_kernels_are_compiled(plug_in):
    examiner, card = Examiner(), plug_in()
    for calls in (0, 1):
        assert "'gpulag backends --check' compiles them" in examiner.choose(MEDIUM).reason
        assert examiner.calls == calls
        assert [examiner.choose(work).name for work in (HUGE, MEDIUM)] == ["cupy", "cupy"]
        shutil.rmtree(card.kernel_cache)


@pytest.mark.parametrize("damage", [b"", b"[1]", b"{}", b"\xff"])
def test_a_damaged_verdict_is_made_again(plug_in, damage):
    examiner, _ = Examiner(), plug_in()
    examiner.choose()
    (verdict,) = verdicts.cache_folder().iterdir()
    verdict.write_bytes(damage)
    assert [examiner.choose().name, examiner.choose().name, examiner.calls] == ["cupy", "cupy", 2]


def test_without_a_cache_folder_the_verdict_lasts_for_the_process(plug_in):
    examiner, card = Examiner(), plug_in()
    for folder in (verdicts.cache_folder(), card.kernel_cache):
        folder.write_text("a file is in the way")
    assert [examiner.choose().name, examiner.choose().name, examiner.calls] == ["cupy", "cupy", 1]


def test_the_command_warms_a_card_and_replaces_its_verdict(plug_in, monkeypatch):
    for name in self_check.TRIALS:
        monkeypatch.setitem(self_check.TRIALS, name, lambda device, host: None)
    monkeypatch.setattr(choice, "_SMALLEST_GPU_JOB", 0)
    cube = gpulag.simulate(genes=200, clusters=1).cube
    for kind, changes, code, said, taken in [
        (Card, {"failure": RuntimeError("no compiler")}, 1, "in mine, no compiler", "numpy"),
        (Inexact, {}, 1, "Check FAILED: in mine, its matrix products", "numpy"),
        (Card, {}, 0, "stand-in. Check passed", "cupy"),
    ]:
        plug_in(kind, **changes)
        outcome = CliRunner().invoke(app, ["backends", "--check"])
        assert (outcome.exit_code, said in outcome.stdout) == (code, True)
        assert gpulag.mine(cube).run["backend"] == taken


@pytest.mark.parametrize(("kind", "taken"), [(Card, "cupy"), (Lossy, "numpy")])
def test_a_first_run_checks_its_own_analysis(plug_in, every_job_is_huge, kind, taken):
    plug_in(kind)
    means, errors, labels = planted()
    found = gpulag.cluster(means, 4, errors=errors)
    assert found.run["backend"] == taken
    assert any("ran on the CPU" in note for note in found.run["notes"]) == (taken == "numpy")
    assert gpulag.compare(labels, found.genes.cluster.to_numpy(int)).ari == 1


def test_every_back_end_passes_the_check(backend):
    assert gpulag.check_backend(backend) is None


@pytest.mark.parametrize("healthy_for", [0, 12])
@pytest.mark.parametrize(
    "failure", [RuntimeError("cudaErrorIllegalAddress"), ImportError("libnvrtc"), ValueError()]
)
def test_any_failure_moves_the_whole_run_to_the_cpu(plug_in, failure, healthy_for):
    means, errors, _ = planted(100)
    card = plug_in(failure=failure, healthy_for=healthy_for, reason=AUTOMATIC)
    found, expected = (
        gpulag.cluster(means, errors=errors, max_k=5, references=2, backend=each)
        for each in (card, "numpy")
    )
    assert len(card.sent) == healthy_for + 1
    assert found.gap.equals(expected.gap)
    assert found.run["backend"] == "numpy"
    cause = str(failure) or "ValueError"
    note = f"The analysis ran on the CPU, because the GPU failed: {cause}."
    assert found.run["notes"] == [*expected.run["notes"], note]


def test_an_estimator_warns_and_a_named_back_end_does_not_fall_back(plug_in):
    card, means = plug_in(failure=RuntimeError("a fault")), planted()[0]
    with pytest.warns(UserWarning, match="ran on the CPU, because the GPU failed: a fault"):
        labels = gpulag.ICORE(4, backend=replace(card, reason=AUTOMATIC)).fit_predict(means)
    np.testing.assert_array_equal(labels, gpulag.ICORE(4).fit_predict(means))
    with pytest.raises(RuntimeError, match="a fault"):
        gpulag.ICORE(4, backend="cupy").fit(means)


def test_a_worker_leaves_its_failing_card_and_says_so(plug_in, every_job_is_huge, monkeypatch):
    monkeypatch.setattr(self_check, "check_backend", lambda *_: None)
    plug_in(failure=RuntimeError("a fault"))
    with ThreadPoolExecutor(1) as pool:
        found = gpulag.cluster(planted(100)[0], max_k=5, references=2, scheduler=pool)
    assert "on numpy (the GPU failed: a fault)" in " ".join(found.run["notes"])


def test_a_mistake_in_the_input_is_no_failure_of_the_card(plug_in):
    # A second attempt would warn, and warnings are errors here.
    with pytest.raises(gpulag.InputError, match="from 0 genes"):
        gpulag.ICORE(2, backend=plug_in(reason=AUTOMATIC)).fit(np.ones((9, 4)))
