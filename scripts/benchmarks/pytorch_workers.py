"""Calls pytorch_timing.py in other processes: to compile side by side, and to outlive a form that crashes."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any


class DeviceLostError(RuntimeError):
    """After some errors CUDA refuses all further work from the process."""


def call(name: str, *arguments: object) -> object:
    import pytorch_timing

    # Only plain errors are raised, since torch.compile's own cannot be sent between processes.
    try:
        return getattr(pytorch_timing, name)(*arguments)
    except NotImplementedError as error:
        raise NotImplementedError(str(error)) from None
    except Exception as error:
        kind = RuntimeError if pytorch_timing.device_works() else DeviceLostError
        raise kind(f"{type(error).__name__}: {error}") from None


def processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def call_side_by_side(name: str, calls: Sequence[Sequence[object]], jobs: int) -> None:
    """Drops results and errors alike, so it suits only work that fills caches."""
    with processes(jobs) as pool:
        for arguments in calls:
            pool.submit(call, name, *arguments)


class Worker:
    """One process, started when first needed, and replaced when it dies or loses its device."""

    def __init__(self) -> None:
        self.pool = processes(1)

    def call(self, name: str, *arguments: object) -> Any:  # noqa: ANN401
        try:
            return self.pool.submit(call, name, *arguments).result()
        except (BrokenProcessPool, DeviceLostError):
            self.close()
            self.pool = processes(1)
            raise

    def close(self) -> None:
        self.pool.shutdown()
