"""A bar for long calls."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

DELAY_SECONDS = 1

Advance = Callable[[float], None]


@contextmanager
def progress(total: float) -> Iterator[Advance]:
    """Shows only on a terminal, once the work has lasted a second. A short call is spared the import of tqdm."""
    began, done, bar = time.monotonic(), 0.0, None

    def advance(amount: float) -> None:
        nonlocal done, bar
        done = min(done + amount, total)
        if bar is not None:
            bar.update(done - bar.n)
        elif done < total and time.monotonic() - began >= DELAY_SECONDS:
            from tqdm import tqdm

            shown = tqdm(total=total, initial=done, disable=None, leave=False, bar_format="{l_bar}{bar}| {remaining}")
            bar = stack.enter_context(shown)

    with ExitStack() as stack:
        yield advance
