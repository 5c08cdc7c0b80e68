import inspect
from typing import Any


async def awaited(result: Any) -> Any:
    """What a call gave, whether the function was written with `def` or with `async def`."""
    return await result if inspect.isawaitable(result) else result
