class RoostError(Exception):
    """A failure whose message names the cause and the next step, so it is shown without a traceback."""


def describe(error: BaseException) -> str:
    """One line about an exception, for a person to read."""
    if isinstance(error, RoostError):
        return str(error)
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:  # A plugin's own exception may have a faulty __str__.
        return type(error).__name__
