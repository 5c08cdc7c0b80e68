"""Which part of a request a refusal blames. It goes by the words, since gateways change the status."""

import re
from collections.abc import Iterator

from core.base.fastjson import Json
from core.llm import ProviderAPIError

_COMPLAINT = (
    r"(?i)invalid|not valid|unsupported|(not|n't) (be )?(support|allow|permit|accept|compatible)|unknown"
    r"|unrecogni[sz]ed|unexpected|deprecated|must|cannot|can't|should|only|at most|exceed"
    r"|too (large|long|many|big)|missing|(unable|failed) to|could not|不支持|无效|不合法"
)
_QUOTA = r"(?i)rate.?limit|quota|per min|credit|balance|too many requests"
_SCHEMA = r"(?i)schema|grammar|function.?declaration|tools\W\d|(any|one|all)Of|\$ref"
_TOOL = r"(?i)\btools?\b|\bfunctions?\b"
_VAGUE = (
    r"(?i)invalid (argument|param)|参数(有误|错误|无效|非法)"
    r"|: (bad request|invalid request|provider returned error|openai_error|upstream error)\.$"
)
_PICTURE = r"(?i)image|picture|mime|media.?type|inline.?data|\b(gif|webp)\b|图[片像]"
_LARGE_PICTURE = r"(?i)image.{0,40}(size|large|dimension|bytes|pixels|MB)"
_ALIASES = {
    "max_tokens": "max_?(output_?|completion_?)?tokens",
    "max_completion_tokens": "max_(output|completion)_tokens",
    "response_format": "response_format|text.format",
    "stop": "stop(_?sequences)?",
}


def is_refusal(error: ProviderAPIError) -> bool:
    """Whether the server objects to something that was sent, whatever the status."""
    if error.kind in ("refused", "too_long"):
        return error.kind == "refused"
    said = str(error).partition(" Check api_key under")[0]  # That advice is Roost's own.
    return bool(re.search(_COMPLAINT, said)) and not re.search(_QUOTA, said)


def may_blame_anything(error: ProviderAPIError) -> bool:
    return error.kind == "refused" and error.status not in (404, 405)


def blames_pictures(error: ProviderAPIError) -> bool:
    if error.kind == "too_long":
        return error.status == 413 or bool(re.search(_LARGE_PICTURE, str(error)))
    return is_refusal(error) and bool(re.search(_PICTURE, str(error)))


def blames_tools(error: ProviderAPIError) -> bool:
    text = str(error)
    return is_refusal(error) and bool(
        re.search(_SCHEMA, text)
        or (error.kind == "refused" and (re.search(_TOOL, text) or re.search(_VAGUE, text)))
    )


def blames_batch(error: ProviderAPIError) -> bool:
    if error.kind == "too_long" or may_blame_anything(error):
        return True
    return is_refusal(error) and bool(re.search(r"batch|inputs?\b|texts", str(error), re.I))


def named_tools(error: ProviderAPIError, tools: list[Json]) -> list[Json]:
    """Those that it gives the name or the position of."""
    text = str(error)
    if not blames_tools(error) or "tool_choice" in text:
        return []
    names = set(re.findall(r"(?:function|tool)(?: name)?[ :=\\]*['\"`]([\w-]+)", text, re.I))
    if named := [tool for tool in tools if name_of(tool) in names]:
        return named
    # Gemini holds all declarations in tools[0].
    positions = re.findall(r"declarations\W(\d+)", text, re.I) or re.findall(r"tools[\[.](\d+)", text)
    return [tool for position, tool in enumerate(tools) if str(position) in positions]


def name_of(tool: Json) -> str:
    return str(tool.get("function", {}).get("name") or tool.get("type"))


def named_parameter(error: ProviderAPIError, parameters: Json) -> tuple[str, str] | None:
    """The dotted name and the key of the one that it names: the innermost, and then the first."""
    if not is_refusal(error):
        return None
    found = []
    for path, value in _walk(parameters, ()):
        if mention := re.search(rf"(?<![a-z_])({_pattern(path)})(?![a-z_])", str(error), re.I):
            # A forced tool call clashes with thinking, and is the smaller loss.
            found.append(
                (path != ("tool_choice",), -len(path), mention.start(), ".".join(path), _key(path, value))
            )
    return min(found)[-2:] if found else None


def without(parameters: Json, omitted: set[str], path: tuple[str, ...] = ()) -> Json:
    """`omitted` holds keys that `named_parameter` gave."""
    kept = {}
    for name, value in parameters.items():
        inner = without(value, omitted, (*path, name)) if isinstance(value, dict) else value
        if _key((*path, name), inner) not in omitted:
            kept[name] = inner
    return kept


def _walk(parameters: Json, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
    for name, value in parameters.items():
        if value is not None:
            yield (*path, name), value
        if isinstance(value, dict) and name not in ("response_format", "tool_choice"):
            yield from _walk(value, (*path, name))


def _key(path: tuple[str, ...], value: object) -> str:
    return f"{path}={value!r}"


def _pattern(path: tuple[str, ...]) -> str:
    """Servers write a name in snake case, in camel case or in words."""
    name = str(path[-1])
    words = re.split(r"_|(?<=[a-z])(?=[A-Z])", name)
    if len(words) == 1 and (len(path) > 1 or len(name) < 4 or name in ("user", "text")):
        # Too common a word to count, unless it is quoted or follows its parent.
        return (
            rf"['\"`]{re.escape(name)}['\"`]" if len(path) == 1 else re.escape(".".join(map(str, path[-2:])))
        )
    return _ALIASES.get(name) or "[_ .]?".join(map(re.escape, words))
