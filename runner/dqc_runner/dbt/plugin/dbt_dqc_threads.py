"""Runs inside the dbt that dqc starts, and gives `check_rules` the threads that an operation lacks."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from typing import Any

from jinja2.defaults import DEFAULT_NAMESPACE


def side_by_side(adapter: Any, threads: int, macro: Callable[..., Any], calls: Iterable[Any]) -> None:
    """Calls the macro with each tuple of arguments. Each thread has a connection of its own."""
    waiting = deque(calls)
    whole = adapter._adapter  # macros see the adapter through a wrapper that hides its connections

    def work(number: int) -> None:
        with whole.connection_named(f"dqc_scan_{number}"), suppress(IndexError):
            while True:
                macro(*waiting.popleft())

    # A server may drop a session that is idle for as long as scans take. The next query opens a new one.
    whole.release_connection()
    whole.acquire_connection("dqc")
    with ThreadPoolExecutor(threads) as pool:
        # dbt keeps the invocation in context variables, which a new thread does not inherit.
        workers = [pool.submit(copy_context().run, work, number) for number in range(threads)]
        try:
            for worker in workers:
                worker.result()
        except KeyboardInterrupt:
            waiting.clear()
            whole.cancel_open_connections()
            raise


DEFAULT_NAMESPACE["dqc_side_by_side"] = side_by_side
