"""Progress bars, on stderr."""

from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def progress_bar(
    items: Iterable[Item], label: str, unit: str, *, show: bool, total: int | None = None
) -> Iterable[Item]:
    """Show a bar for a loop that lasts long enough to need one."""
    if not show:
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, unit=unit, total=total, delay=0.3, leave=False)
