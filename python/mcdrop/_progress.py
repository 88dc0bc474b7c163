import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[float], object]


def _bar() -> Report:
    start, width, shown = time.monotonic(), 30, -1

    def draw(share: float) -> None:
        nonlocal shown
        if int(100 * share) == shown:
            return
        shown, elapsed = int(100 * share), time.monotonic() - start
        clock = f"{elapsed * (1 - share) / share:.0f} s left" if 0 < share < 1 else f"{elapsed:.1f} s"
        print(f"\r[{'#' * int(width * share):<{width}}] {shown:3d} %  {clock:<14}", end="", file=sys.stderr, flush=True)

    return draw


def part_of(report: Report | None, part: int, parts: int) -> Report | None:
    """The progress callback for one of `parts` equal parts of the work, or None if their number is not known."""
    return (lambda share: report((part + share) / parts)) if report and part < parts else None


@contextmanager
def reporting(progress: bool | Report | None) -> Iterator[Report | None]:
    """Yields the progress callback, and calls it with 0 at the start and with 1 at the end."""
    if not progress:
        yield None
        return
    report = progress if callable(progress) else _bar()
    try:
        report(0.0)
        yield report
        report(1.0)
    finally:
        if report is not progress:
            print(file=sys.stderr)
