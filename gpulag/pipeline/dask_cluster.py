"""Reaching a Dask scheduler, and running numbered jobs there. Dask is imported only when used."""

import operator
import pickle
import sys
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from gpulag.errors import ParameterError, SchedulerError

if TYPE_CHECKING:
    from distributed import Client
    from distributed.deploy import Cluster

Scheduler: TypeAlias = "str | Client | Cluster | Executor | None"
Outcome = TypeVar("Outcome")

_SECONDS_TO_CONNECT = 3


@contextmanager
def connected(scheduler: Scheduler) -> Iterator[Any]:
    """A client for an address or a cluster, closed afterwards. The caller's own is left open."""
    client_type: Any = getattr(sys.modules.get("distributed"), "Client", Executor)
    if getattr(scheduler, "asynchronous", False):
        raise ParameterError("`scheduler` cannot be asynchronous: give its address")
    if scheduler is None or isinstance(scheduler, Executor | client_type):
        yield scheduler
    elif hasattr(scheduler, "scheduler_address"):
        with client_type(scheduler, set_as_default=False) as client:
            yield client
    elif isinstance(scheduler, str) and scheduler.strip():
        with _connect(scheduler.strip()) as client:
            yield client
    else:
        raise ParameterError(
            "`scheduler` must be an address such as tcp://host:8786, or in Python a Dask client, "
            f"a cluster or an executor, not {scheduler!r}"
        )


def _connect(address: str) -> Any:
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
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except Exception as error:  # other programs' replies fail in many ways
        reason = str(error) or f"no reply in {_SECONDS_TO_CONNECT} s"
        raise SchedulerError(
            f"no Dask scheduler answers at {address} ({reason}). Check that it runs, and give "
            "the address that it printed, such as tcp://host:8786."
        ) from error


def run_on_cluster(
    client: Any, run: Callable[[int], Outcome], count: int
) -> Generator[Outcome, None, None]:
    """`run` of each number below `count`. It travels to each worker once, with its data."""
    import dask.config
    from distributed import KilledWorker

    if client.status != "running":
        raise SchedulerError("the client is no longer connected to its Dask scheduler")
    # Scattered data would be lost with its workers, but the scheduler can repeat a task.
    # As bytes, it also spares the scheduler from importing gpulag.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
        shared = client.submit(pickle.loads, pickle.dumps(run), pure=False)
    futures = client.map(operator.call, [shared] * count, range(count), pure=False)
    try:
        for future in futures:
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
        raise SchedulerError("the Dask scheduler was lost, or cancelled the jobs") from error
    finally:
        for future in (*futures, shared):
            future.release()
