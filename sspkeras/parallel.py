"""Work in chunks through Dask, on this machine's cores or on a cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from sspkeras_edge.errors import InputError

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

CHUNKS_PER_THREAD = 2  # in flight at once, which is what bounds memory
CONNECT_SECONDS = 10


def map_chunks(
    function: Callable[[Chunk], Result], chunks: Iterable[Chunk], *, scheduler: str | None = None
) -> Iterator[Result]:
    """`function` of each chunk, in order, taking only a few chunks ahead of the caller.

    Without `scheduler` the work runs on local threads, and none runs while the caller, or the
    code that yields `chunks`, does. With the address of a `dask.distributed` scheduler, `function`
    and the chunks must pickle, and work lost with a worker is done again by another.
    """
    if scheduler:
        return _on_cluster(function, iter(chunks), scheduler)
    return _on_threads(function, iter(chunks))


def _on_threads(function: Callable[[Chunk], Result], chunks: Iterator[Chunk]) -> Iterator[Result]:
    first = list(islice(chunks, 2))
    if len(first) < 2:
        yield from map(function, first)
        return
    import dask.threaded
    from dask.system import CPU_COUNT

    chunks = chain(first, chunks)
    del first
    while batch := list(islice(chunks, CHUNKS_PER_THREAD * CPU_COUNT)):
        # A partial is opaque to Dask, which would otherwise search each chunk for keys and tasks.
        graph = {("chunk", n): (partial(function, chunk),) for n, chunk in enumerate(batch)}
        yield from dask.threaded.get(graph, list(graph))


def _on_cluster(
    function: Callable[[Chunk], Result], chunks: Iterator[Chunk], address: str
) -> Iterator[Result]:
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {address}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
        ahead = CHUNKS_PER_THREAD * sum(client.nthreads().values())
        job = os.urandom(8).hex()
        futures = (
            client.submit(partial(function, chunk), key=(f"sspkeras-{job}", n))
            for n, chunk in enumerate(chunks)
        )
        running = deque(islice(futures, ahead))
        try:
            while running:
                result = running.popleft().result()
                running.extend(islice(futures, 1))
                yield result
        except KilledWorker:
            raise InputError(f"workers at {address} keep dying; are they out of memory?") from None
