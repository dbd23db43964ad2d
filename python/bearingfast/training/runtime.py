"""Where torch computes and on how many threads. Its global settings are left as they were found."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

from bearingfast.errors import BearingfastError

Device = str | torch.device | None

# torch has one random generator and one thread count a process, so threads take turns with them.
_turn = threading.RLock()


def _after_fork() -> None:
    global _turn
    _turn = threading.RLock()
    # torch's threads do not survive a fork, and a child that waits for them hangs.
    torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def choose_device(device: Device = None) -> torch.device:
    """The device to train on, after checking that torch can compute there.

    Args:
        device: A name such as "cpu" or "cuda:1". By default, the GPU where torch has one. If that
            one fails, as it does when torch was built without kernels for it, the CPU is used
            and a logged warning says so.

    Returns:
        The device, with its index where it has one.

    Raises:
        BearingfastError: The device that was asked for is unknown, or fails.

    Examples:
        >>> choose_device("cpu")
        device(type='cpu')
    """
    if device is None and not torch.cuda.is_available():
        return torch.device("cpu")
    try:
        # A GPU without kernels still allocates; it fails at the first result that is read.
        probe = torch.ones(2, device="cuda" if device is None else device)
        probe.sum().item()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        cause = str(error).partition("\n")[0][:200]
        if device is not None:
            raise BearingfastError(
                f"torch cannot compute on {device!r} ({cause}); set `device` to cpu"
            ) from error
        logging.getLogger("bearingfast").warning(
            "torch cannot use the GPU (%s); training on the CPU", cause
        )
        return torch.device("cpu")
    return probe.device


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch and numpy's linear algebra on one thread.

    Their idle threads spin. On small tensors they gain nothing, and beside other busy processes
    they make a fit many times slower.

    Examples:
        >>> with one_thread():
        ...     torch.get_num_threads()
        1
    """
    with _turn:
        before = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with _blas().limit(limits=1):
                yield
        finally:
            torch.set_num_threads(before)


@cache
def _blas() -> ThreadpoolController:
    """Found once, since the search of the loaded libraries takes tens of milliseconds."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def reproducible(seed: int, device: torch.device) -> Iterator[None]:
    """Make torch's random draws and convolutions repeat, on the CPU and on `device`."""
    # Not `cudnn.flags`, which raises once a precision has been set through `fp32_precision`.
    cudnn = torch.backends.cudnn
    gpus = [device.index] if device.type == "cuda" else []
    with _turn, torch.random.fork_rng(gpus, device_type="cuda"):
        # Not `torch.manual_seed`, which would also reseed every other device.
        for generator in (
            torch.default_generator,
            *(torch.cuda.default_generators[i] for i in gpus),
        ):
            generator.manual_seed(seed)
        before = cudnn.deterministic, cudnn.benchmark
        cudnn.deterministic, cudnn.benchmark = True, False
        try:
            yield
        finally:
            cudnn.deterministic, cudnn.benchmark = before
