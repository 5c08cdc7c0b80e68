"""`tool_examples`: a model that was not trained to call tools does copy the calls that it has just seen."""

import json
from typing import Any

from core.base.fastjson import Json
from core.base.words import split_words

MOST_TOOLS = 2
SAMPLES = {"integer": 6, "number": 6, "boolean": True, "array": [], "object": {}}
COMMON_WORDS = {"get", "one", "user"}
"""In the descriptions of tools."""


def coached(messages: list[Json], tools: list[Json]) -> tuple[list[Json], list[Json]]:
    """The messages and tools to send: the tools that the question has words of, each shown in use before it.

    There are none after a tool's result, or the model would call it again and again.
    """
    is_question = messages and messages[-1]["role"] == "user"
    messages = [_in_words(message) for message in messages if not message.get("tool_calls")]
    if not is_question:
        return messages, []
    asked = _words(str(messages[-1]["content"]))

    def shared_words(tool: Json) -> int:
        return len(asked & _words(f"{tool['function']['name']} {_purpose(tool['function'])}"))

    offered = sorted(filter(shared_words, tools), key=shared_words)[-MOST_TOOLS:]
    examples = [message for tool in offered for message in _examples(tool["function"])]
    return [*messages[:-1], *examples, messages[-1]], offered


def _in_words(message: Json) -> Json:
    if message["role"] != "tool":
        return message
    request = f"The tool's result: {message.get('content')}\nTell me this result in one sentence."
    return {"role": "user", "content": request}


def _words(text: str) -> set[str]:
    words = (word for word in split_words(text, skip_common=True) if len(word) > 2 and word.isalpha())
    return {word.removesuffix("s") for word in words} - COMMON_WORDS


def _purpose(function: Json) -> str:
    return str(function.get("description") or function["name"]).partition(".")[0]


def _examples(function: Json) -> list[Json]:
    schema = function.get("parameters") or {}
    every = {name: _sample(parameter) for name, parameter in schema.get("properties", {}).items()}
    required = {name: value for name, value in every.items() if name in schema.get("required", ())}
    name = function["name"]
    return [
        *_call(_purpose(function), name, required),
        {"role": "user", "content": "Who wrote Hamlet?"},
        {"role": "assistant", "content": "Shakespeare wrote Hamlet."},
        *_call(f"Please use {name}", name, every),
    ]


def _call(request: str, name: str, arguments: Json) -> list[Json]:
    if arguments:
        request += " with " + " and ".join(f"{key} {value}" for key, value in arguments.items())
    call = {
        "id": "example",
        "type": "function",
        "function": {"name": name, "arguments": json.dumps(arguments)},
    }
    return [{"role": "user", "content": request}, {"role": "assistant", "content": "", "tool_calls": [call]}]


def _sample(parameter: Any) -> Any:
    schema = parameter if isinstance(parameter, dict) else {}
    default = schema.get("default") or next(iter(schema.get("enum") or ()), None)
    return default or SAMPLES.get(str(schema.get("type")), "London")
