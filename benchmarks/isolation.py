"""Measurements in fresh processes, where no other has set the threads or used the memory."""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from typing import Any

_running: list[Iterator[Any]] = []  # in a process of `in_turns`, the one arm that it holds


def fresh_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def alone(function: Callable[..., Any], *arguments: Any) -> Any:
    with fresh_process() as process:
        return process.submit(function, *arguments).result()


def in_turns(arms: dict[str, Callable[[], Iterator[Any]]], turns: int) -> dict[str, list[Any]]:
    """The first `turns` results of each arm. Each has its own process, and one runs at a time.

    A machine's speed drifts from minute to minute. With short turns, a slow spell falls on all.
    """
    results: dict[str, list[Any]] = {name: [] for name in arms}
    with ExitStack() as stack:
        processes = {name: stack.enter_context(fresh_process()) for name in arms}
        for name, arm in arms.items():
            processes[name].submit(start, arm).result()
        for _ in range(turns):
            for name, process in processes.items():
                results[name].append(process.submit(take_turn).result())
    return results


def start(arm: Callable[[], Iterator[Any]]) -> None:
    _running.append(arm())


def take_turn() -> Any:
    return next(_running[0])
