from types import ModuleType

from core.formats.contract import LoadError
from core.plugin import BasePlugin


def plugin_class_in(module: ModuleType) -> type[BasePlugin]:
    """The first by name, passing over those that are only the base of another."""
    found = [
        value
        for _, value in sorted(vars(module).items())
        if isinstance(value, type) and issubclass(value, BasePlugin) and value is not BasePlugin
    ]
    for candidate in found:
        if not any(other is not candidate and issubclass(other, candidate) for other in found):
            return candidate
    raise LoadError(f"{module.__file__} defines no plugin. Add a subclass of core.plugin.BasePlugin.")
