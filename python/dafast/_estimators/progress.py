"""The progress bar of `verbose=True`."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def progress_bar(verbose: bool, description: str) -> Iterator[Callable[[float], Any] | None]:
    """Yield a function that takes the share of the work done, or None if not `verbose`."""
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm

    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(total=100, desc=description, bar_format=layout) as bar:
        yield lambda share: bar.update(max(int(100 * share) - bar.n, 0))
        bar.update(100 - bar.n)
