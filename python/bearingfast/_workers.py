"""Runs one function over many recordings: in this process, on all cores, or on a Dask cluster."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from warnings import catch_warnings, filterwarnings

from bearingfast.errors import BearingfastError, import_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

# Seconds of remaining work that repay the start of workers: about three times that start. A
# process imports numpy and the readers anew; for threads, only joblib is imported.
_WORTH_PROCESSES = 2.0
_WORTH_THREADS = 0.3
_TRIAL_SECONDS = 0.05  # of work, from which the time that is left is estimated
# Most formats load whole, so fewer files are open at once the larger they are.
_OPEN_BYTES = 2**28
# Threads only keep the kernels, which have threads of their own, fed while files are read.
_MOST_THREADS = 4


def work_through(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    threads: bool = False,
    files: Iterable[Path] = (),
) -> Iterator[Result | BearingfastError]:
    """Yield `function(item)` for each item in order, or the `BearingfastError` that it raised.

    The work starts in this process, and moves to all cores once what is left repays their start.

    Args:
        function: A module's own function, or a `functools.partial` of one.
        items: What to call it on.
        scheduler: The address of a Dask scheduler, whose workers see the same absolute paths.
        progress: Called with the number of items done, and their total.
        threads: Use threads rather than processes, for work that releases the GIL.
        files: The files that the work reads, whose sizes limit how many are open at once.
    """
    attempt = partial(_attempt, function)
    results: Iterator[Result | BearingfastError]
    if scheduler is None:
        results = _on_this_machine(attempt, items, threads, files)
    else:
        results = _on_cluster(attempt, items, scheduler)
    for done, result in enumerate(results, 1):
        if progress:
            progress(done, len(items))
        yield result


def _attempt(function: Callable[[Item], Result], item: Item) -> Result | BearingfastError:
    try:
        return function(item)
    except BearingfastError as error:
        # A new one, since its traceback would keep the recording in memory.
        return BearingfastError(*error.args)
    except MemoryError:
        return BearingfastError("there is not enough memory for one recording; split it")


def _on_this_machine(
    function: Callable[[Item], Result], items: Sequence[Item], threads: bool, files: Iterable[Path]
) -> Iterator[Result]:
    spent, worth = 0.0, _WORTH_THREADS if threads else _WORTH_PROCESSES
    for place, item in enumerate(items):
        start = time.perf_counter()
        result = function(item)
        if place:  # the first also pays for imports
            spent += time.perf_counter() - start
        yield result
        left = len(items) - place - 1
        if left > 1 and spent > _TRIAL_SECONDS and spent / place * left > worth:
            yield from _on_all_cores(function, items[place + 1 :], threads, files)
            return


def _on_all_cores(
    function: Callable[[Item], Result], items: Sequence[Item], threads: bool, files: Iterable[Path]
) -> Iterator[Result]:
    from concurrent.futures import BrokenExecutor

    from joblib import cpu_count

    largest = 1
    for path in files:
        with suppress(OSError, ValueError):
            largest = max(largest, path.stat().st_size)
    most = _MOST_THREADS if threads else cpu_count()
    n_jobs = max(1, min(most, len(items), _OPEN_BYTES // largest))
    if not threads:
        function = partial(_in_folder, Path.cwd(), function)
    try:
        yield from _parallel(function, items, "threading" if threads else "loky", n_jobs)
    except BrokenExecutor as error:
        raise BearingfastError(
            "a worker process was ended, most likely for lack of memory; "
            "set the environment variable LOKY_MAX_CPU_COUNT to use fewer"
        ) from error


def _in_folder(folder: Path, function: Callable[[Item], Result], item: Item) -> Result:
    os.chdir(folder)  # processes are kept from an earlier call, perhaps made in another folder
    return function(item)


def _on_cluster(
    function: Callable[[Item], Result], items: Sequence[Item], scheduler: str
) -> Iterator[Result]:
    distributed = import_extra("distributed", extra="dask")
    try:
        client = distributed.Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise BearingfastError(
            f"{scheduler}: no Dask scheduler answers there; check the address, such as "
            "tcp://HOST:8786"
        ) from error
    try:
        with client:
            yield from _parallel(function, items, "dask", -1)
    except (distributed.KilledWorker, TimeoutError, OSError, ImportError) as error:
        raise BearingfastError(
            f"{scheduler}: the cluster could not finish ({error}); check that its workers run "
            "and have bearingfast, then run the command again"
        ) from error


def _parallel(
    function: Callable[[Item], Any], items: Sequence[Item], backend: str, n_jobs: int
) -> Iterator[Any]:
    from joblib import Parallel, delayed, parallel_config

    # Without max_nbytes, arrays reach the workers as they are, not through temporary files.
    with parallel_config(backend=backend):
        parallel = Parallel(n_jobs, return_as="generator", max_nbytes=None)
    elsewhere = partial(_with_notes, function, os.getpid())
    results = parallel(delayed(elsewhere)(item) for item in items)
    try:
        for result, notes in results:
            for text in notes:
                logging.getLogger("bearingfast").warning(text)
            yield result
    finally:
        with catch_warnings():
            filterwarnings("ignore", module="joblib")  # that the caller stopped early
            results.close()


def _with_notes(
    function: Callable[[Item], Result], caller: int, item: Item
) -> tuple[Result, list[str]]:
    """The result, and in another process what was logged, for the caller's handlers to show."""
    if os.getpid() == caller:
        return function(item), []
    notes, own = [], threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if record.thread == own:  # a Dask worker runs several at once
            notes.append(record.getMessage())
        return record.thread != own

    logger = logging.getLogger("bearingfast")
    logger.addFilter(keep)
    try:
        return function(item), notes
    finally:
        logger.removeFilter(keep)
