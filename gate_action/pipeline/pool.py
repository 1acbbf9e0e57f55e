"""Runs work on threads, and hands the answers back in the order it was asked."""

from collections.abc import Callable, Generator, Iterable, Iterator
from queue import SimpleQueue
from threading import Event, Thread

# How far work may run ahead of the oldest item still under way. It bounds memory, and is wide
# enough that one slow call does not hold up the rest.
WINDOW = 1000


def map_in_order[T, R](
    work: Callable[[T], R], items: Iterable[T], threads: int, on_done: Callable[[R], None]
) -> Generator[R]:
    """`on_done` sees each answer as it arrives, in the caller's thread.

    The threads are daemons, unlike those of `concurrent.futures`, so a call that hangs cannot
    keep a stopped run from exiting.
    """
    todo: SimpleQueue[tuple[int, T] | None] = SimpleQueue()
    done: SimpleQueue[tuple[int, R | BaseException]] = SimpleQueue()
    abandoned = Event()
    waiting: dict[int, R] = {}
    asked = given = 0

    def serve() -> None:
        while (job := todo.get()) and not abandoned.is_set():
            try:
                done.put((job[0], work(job[1])))
            except BaseException as error:
                done.put((job[0], error))

    def collect(at_most_open: int) -> Iterator[R]:
        nonlocal given
        while asked - given > at_most_open or not done.empty():
            index, answer = done.get()
            if isinstance(answer, BaseException):
                raise answer
            on_done(answer)
            waiting[index] = answer
            while given in waiting:
                given += 1
                yield waiting.pop(given - 1)

    try:
        for item in items:
            todo.put((asked, item))
            if asked < threads:
                Thread(target=serve, daemon=True).start()
            asked += 1
            yield from collect(WINDOW + threads)
        yield from collect(0)
    finally:
        abandoned.set()
        for _ in range(threads):
            todo.put(None)
