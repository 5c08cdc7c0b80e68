from typing import Any


class AttributeDict(dict[str, Any]):
    """Its keys are attributes too, and a missing one is None."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.get(name)
