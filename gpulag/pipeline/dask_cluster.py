"""Reaching a Dask scheduler, and running numbered jobs there. Dask is imported only when used."""

import operator
import pickle
import sys
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar
from weakref import WeakSet

from gpulag.errors import ParameterError, SchedulerError

if TYPE_CHECKING:
    from distributed import Client
    from distributed.deploy import Cluster

Scheduler: TypeAlias = "str | Client | Cluster | Executor | None"
Outcome = TypeVar("Outcome")

_SECONDS_TO_CONNECT = 3
# Long enough for Dask to restart a worker. Its setting `gpulag.worker-wait` takes precedence.
_SECONDS_WITHOUT_WORKERS = 60
_SECONDS_BETWEEN_LOOKS = 0.5
_LOST = "the Dask scheduler was lost, or cancelled the jobs"

# The clients that have seen a worker during their present run.
_had_workers: WeakSet[Any] = WeakSet()


@contextmanager
def connected(scheduler: Scheduler) -> Iterator[Any]:
    """A client for an address or a cluster, closed afterwards. The caller's own is left open."""
    if getattr(scheduler, "asynchronous", False):
        raise ParameterError("`scheduler` cannot be asynchronous: give its address")
    if scheduler is None or isinstance(scheduler, Executor):
        yield scheduler
        return
    with _client_for(scheduler) as client:
        if client.status != "running":
            raise SchedulerError("the client is closed, or has lost its Dask scheduler")
        _has_workers(client)  # they may die before the first job is sent
        try:
            yield client
        finally:
            _had_workers.discard(client)


def _client_for(scheduler: Any) -> AbstractContextManager[Any]:
    client_type: Any = getattr(sys.modules.get("distributed"), "Client", ())
    if isinstance(scheduler, client_type):
        return nullcontext(scheduler)
    if isinstance(scheduler, str) and scheduler.strip():
        return _connect(scheduler.strip())
    if not hasattr(scheduler, "scheduler_address"):
        raise ParameterError(
            "`scheduler` must be an address such as tcp://host:8786, or in Python a Dask client, "
            f"a cluster or an executor, not {scheduler!r}"
        )
    try:
        client: AbstractContextManager[Any] = client_type(scheduler, set_as_default=False)
    except (RuntimeError, OSError) as error:
        raise SchedulerError(
            f"the Dask cluster is closed, or cannot be reached ({error}). Start a new one."
        ) from error
    return client


def _connect(address: str) -> AbstractContextManager[Any]:
    import asyncio

    try:
        from distributed import Client, Security, rpc
    except ImportError as error:
        raise SchedulerError("`scheduler` needs Dask; add the dask extra") from error

    # A client would wait forever on a port that accepts and then says nothing.
    async def ask_who_is_there() -> None:
        options = Security().get_connection_args("client")
        async with rpc(address, timeout=_SECONDS_TO_CONNECT, connection_args=options) as other:
            identity = await asyncio.wait_for(other.identity(), _SECONDS_TO_CONNECT)
        if "Scheduler" not in identity["type"]:
            raise ValueError(f"it is a {identity['type']}")

    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already has a loop
            thread.submit(asyncio.run, ask_who_is_there()).result()
        client: AbstractContextManager[Any] = Client(
            address, timeout=_SECONDS_TO_CONNECT, set_as_default=False
        )
    except Exception as error:  # other programs' replies fail in many ways
        reason = str(error) or f"no reply in {_SECONDS_TO_CONNECT} s"
        raise SchedulerError(
            f"no Dask scheduler answers at {address} ({reason}). Check that it runs, and give "
            "the address that it printed, such as tcp://host:8786."
        ) from error
    return client


def run_on_cluster(
    client: Any, run: Callable[[int], Outcome], count: int
) -> Generator[Outcome, None, None]:
    """`run` of each number below `count`. It travels to each worker once, with its data."""
    import dask.config
    from distributed import KilledWorker

    _has_workers(client)
    # Scattered data would be lost with its workers, but the scheduler can repeat a task.
    # As bytes, it also spares the scheduler from importing gpulag.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
        shared = client.submit(pickle.loads, pickle.dumps(run), pure=False)
    futures = client.map(operator.call, [shared] * count, range(count), pure=False)
    try:
        for future in futures:
            _wait_for(client, future)
            yield future.result()
    except (ImportError, AttributeError) as error:
        if shared.status != "error":
            raise
        raise SchedulerError(
            f"a worker cannot load the job ({error}): install this version of gpulag on all"
        ) from error
    except KilledWorker as error:
        raise SchedulerError(
            "one job killed several workers in turn: they may need more memory"
        ) from error
    except (CancelledError, OSError) as error:
        if future.status == "error":
            raise
        raise SchedulerError(_LOST) from error
    finally:
        for future in (*futures, shared):
            future.release()


def _wait_for(client: Any, future: Any) -> None:
    """Wait for the job to end. A queue may take hours to give the first worker."""
    import dask.config
    from dask.utils import parse_timedelta

    patience = parse_timedelta(dask.config.get("gpulag.worker-wait", _SECONDS_WITHOUT_WORKERS))
    last_seen = time.monotonic()
    while not future.done():
        try:
            future.exception(timeout=_SECONDS_BETWEEN_LOOKS)
        except TimeoutError:
            if _has_workers(client) or client not in _had_workers:
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > patience:
                raise SchedulerError(
                    f"all the Dask workers stopped, and none joined within {patience:g} s. "
                    "Their logs should say why."
                ) from None
    _had_workers.add(client)


def _has_workers(client: Any) -> bool:
    """Ask the scheduler, and remember a yes. Raise `SchedulerError` if it is gone."""
    try:
        found = client.status == "running" and bool(client.nthreads())
    except (OSError, RuntimeError, AttributeError) as error:  # the client may be closing itself
        raise SchedulerError(_LOST) from error
    if client.status != "running":
        raise SchedulerError(_LOST)
    if found:
        _had_workers.add(client)
    return found
