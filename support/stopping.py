"""A thread cannot be killed, so a long task asks now and then whether it is still wanted."""

from collections.abc import Callable
from contextvars import ContextVar

_is_dropped: ContextVar[Callable[[], bool]] = ContextVar("is_dropped", default=lambda: False)


class Dropped(Exception):
    """Nobody waits for this task any more."""


def until[Result](
    is_dropped: Callable[[], bool], work: Callable[..., Result], task: object
) -> Result:
    token = _is_dropped.set(is_dropped)
    try:
        return work(task)
    finally:
        _is_dropped.reset(token)


def stop_if_dropped() -> None:
    if _is_dropped.get()():
        raise Dropped
