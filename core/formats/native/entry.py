import inspect
from types import ModuleType

from core.formats.contract import LoadError
from core.plugin import BasePlugin, logger
from core.plugin.marks import marks_of


def plugin_class_in(module: ModuleType) -> type[BasePlugin]:
    """The first by name, passing over those that are only the base of another."""
    found = [
        value
        for _, value in sorted(vars(module).items())
        if isinstance(value, type) and issubclass(value, BasePlugin) and value is not BasePlugin
    ]
    leaves = [
        kind for kind in found if not any(other is not kind and issubclass(other, kind) for other in found)
    ]
    if not leaves:
        raise LoadError(f"{module.__file__} defines no plugin. Add a subclass of core.plugin.BasePlugin.")
    chosen, name = leaves[0], leaves[0].__name__
    try:
        inspect.signature(chosen).bind("ctx", "cfg")
    except TypeError:
        raise LoadError(
            f"{module.__file__}: {name}() is called with (ctx, cfg). Give it `def __init__(self, ctx, cfg)`,"
            " or set its attributes in initialize()."
        ) from None
    for other in {kind.__name__ for kind in leaves} - {name}:
        logger.warning(
            f"{module.__file__}: {name} is the plugin, so {other} is ignored. Give it its own folder."
        )
    methods = [value for kind in chosen.__mro__ for value in vars(kind).values()]
    for key, value in vars(module).items():
        if inspect.isfunction(value) and marks_of(value) and not any(value is each for each in methods):
            logger.warning(f"{module.__file__}: {key}() is outside the plugin. Make it a method of {name}.")
    return chosen
