"""Sending a chat request again without the one part that the provider refuses."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Protocol, TypeVar

from core.base import fastjson
from core.base.fastjson import Json
from core.base.logs import log
from core.llm import LLMRequest, LLMResponse, ProviderAPIError
from core.provider import refusals
from core.provider.answer import Answer
from core.provider.api import ChatCall
from core.provider.failures import GenerationError, TokenQuotaError
from core.provider.messages import image_sources, turn_start, with_images
from core.provider.pictures import Picture
from core.provider.quirks import Limitations, Quirk, first_revealed
from core.provider.schema import simplified

Part = TypeVar("Part")

PROBE = "Say OK and nothing else."


class ChatAPI(Protocol):
    def ref(self, model: str) -> str: ...

    async def complete(self, call: ChatCall, messages: Iterable[Json], quirks: set[Quirk]) -> Answer: ...

    def quirk_in(self, error: ProviderAPIError, known: set[Quirk]) -> Quirk | None: ...


class AdaptiveChat:
    """One request. A change is remembered and logged only once the request has passed with it."""

    def __init__(self, api: ChatAPI, call: ChatCall, messages: Iterable[Json], known: Limitations) -> None:
        self._api, self._call, self._messages = api, call, messages
        self._known = self._trial = known
        self._changes: dict[object, str] = {}
        self._pictures: dict[Path | str, Picture] | None = None
        self._shown: list[Picture] = []

    async def load_pictures(self) -> None:
        """For messages that hold any."""
        sees = "image" in self._call.settings.modalities and Quirk.NO_IMAGES not in self._known.quirks
        sources = image_sources(self._messages) if sees else []
        self._pictures = await asyncio.to_thread(lambda: {source: Picture.load(source) for source in sources})
        self._shown = [each for each in self._pictures.values() if each.key not in self._known.omitted]

    async def send(self) -> LLMResponse:
        """An answer that is empty, or has a tool call in its text, is asked for once more."""
        answer, model = await self._answer(), self._api.ref(self._call.model)
        response = answer.finish(self._messages, model, self._tools())
        if fault := answer.fault():
            log.warning(f"{fault} Asking again", model=model)
            first, answer = response, await self._answer()
            response = answer.finish(self._messages, model, self._tools())
            response.input_tokens = (response.input_tokens or 0) + (first.input_tokens or 0)
            response.output_tokens = (response.output_tokens or 0) + (first.output_tokens or 0)
            if fault := answer.fault():
                if answer.is_empty and (answer.has_markup or not self._may_be_silent()):
                    raise GenerationError(fault)
                log.warning(f"{fault} That was its second attempt", model=model)
        if response.finish_reason == "length" and not self._call.options.get("max_tokens"):
            log.warning("An answer was cut off. Raise max_tokens or the server's context size", model=model)
        return response

    def _may_be_silent(self) -> bool:
        """A prompt may tell a model to say nothing. Gemini does so by accident, unless it has spoken."""
        messages = list(self._messages)
        turn = messages[turn_start(messages) :]
        return not self._known.is_gemini or any(m["role"] == "assistant" and m.get("content") for m in turn)

    async def _answer(self) -> Answer:
        while True:
            messages = self._messages if self._pictures is None else await self._with_pictures(self._pictures)
            try:
                answer = await self._ask(self._call, messages, self._tools())
                break
            except ProviderAPIError as error:
                if error.status is None or isinstance(error, GenerationError | TokenQuotaError):
                    raise
                self._trial = self._trial.copy()
                if not (self._adapt_named(error) or await self._adapt_unnamed(error)):
                    raise
        if self._changes:
            self._known.update(self._trial)
            for change in self._changes.values():
                self._known.warn_once(self._api.ref(self._call.model), change)
        return answer

    def _ask(self, call: ChatCall, messages: Iterable[Json], tools: list[Json]) -> Awaitable[Answer]:
        trial = self._trial
        if trial.omitted or trial.converted or tools != (call.request.tools or []):
            given = _parameters_of(call)
            options = dict.fromkeys(given) | refusals.without(given, trial.omitted)
            choice = options.pop("tool_choice")
            if isinstance(choice, dict) and refusals.name_of(choice) not in map(refusals.name_of, tools):
                choice = None
            sent = [simplified(tool) if _key(tool) in trial.converted else tool for tool in tools]
            call = replace(call, options=options, request=LLMRequest(tools=sent, tool_choice=choice))
        return self._api.complete(call, messages, trial.quirks)

    def _tools(self) -> list[Json]:
        trial, tools = self._trial, self._call.request.tools or []
        if trial.quirks and Quirk.NO_TOOLS in trial.quirks:
            return []
        return [tool for tool in tools if _key(tool) not in trial.omitted] if trial.omitted else tools

    async def _with_pictures(self, pictures: dict[Path | str, Picture]) -> list[Json]:
        urls = await self._urls(self._shown)
        for picture in self._shown:
            if not urls[picture] and (picture.data or picture.link):
                self._changes[picture.key] = f"left out the picture {picture.name}, which cannot be converted"
        self._shown = [picture for picture in self._shown if urls[picture]]
        return with_images(self._messages, {source: urls.get(each, "") for source, each in pictures.items()})

    async def _urls(self, pictures: list[Picture]) -> dict[Picture, str]:
        return await asyncio.to_thread(lambda: {p: p.url(convert=self._is_converted(p)) for p in pictures})

    def _is_converted(self, picture: Picture) -> bool:
        return picture.key in self._trial.converted or picture.mime in self._trial.converted

    def _adapt_named(self, error: ProviderAPIError) -> bool:
        """Change the part that the refusal names, if it names one."""
        trial, tools = self._trial, self._tools()
        general = [Quirk.NO_IMAGES] * bool(self._shown) + [Quirk.NO_TOOLS] * bool(tools)
        if quirk := first_revealed(general, trial.quirks, error) or self._api.quirk_in(error, trial.quirks):
            trial.quirks.add(quirk)
            self._changes[quirk] = quirk.remedy
            if quirk is Quirk.NO_IMAGES:
                self._shown = []
        elif named := refusals.named_tools(error, tools):
            self._adapt_tools(named)
        elif found := refusals.named_parameter(
            error, refusals.without(_parameters_of(self._call), trial.omitted)
        ):
            name, key = found
            trial.omitted.add(key)
            self._changes[key] = f"left out the parameter {name}"
        else:
            return False
        return True

    async def _adapt_unnamed(self, error: ProviderAPIError) -> bool:
        """Find the tools or pictures at fault with small requests, and change those."""
        blames_pictures = refusals.blames_pictures(error)
        tools = self._tools() if refusals.blames_tools(error) else []
        pictures = self._shown if blames_pictures or refusals.may_blame_anything(error) else []
        if tools or len(pictures) > 1:
            if other := await self._probe(error, [], []):  # It is none of them.
                return self._adapt_named(other)
            if refused_tools := await _bisect(tools, lambda some: self._probe(error, some, [])):
                self._adapt_tools(refused_tools)
                return True
        refused = (
            await _bisect(pictures, lambda some: self._probe(error, [], some)) if pictures[1:] else pictures
        )
        if refused:
            self._adapt_pictures(refused)
        elif blames_pictures and (whole := [p for p in pictures if p.data and not self._is_converted(p)]):
            self._adapt_pictures(whole)  # Each passes alone, so together they may be too large.
        elif pictures:
            self._shown = pictures[(len(pictures) + 1) // 2 :]
            self._changes["count"] = "left out the older pictures"
        return bool(pictures)

    async def _probe(
        self, refusal: ProviderAPIError, tools: list[Json], pictures: list[Picture]
    ) -> ProviderAPIError | None:
        """The like of `refusal` that a request of these parts alone gets, if any."""
        urls = await self._urls(pictures)
        parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls.values()]
        message = {"role": "user", "content": [{"type": "text", "text": PROBE}, *parts] if parts else PROBE}
        try:
            await self._ask(replace(self._call, on_text=None, request=LLMRequest()), [message], tools)
        except GenerationError:
            return None
        except ProviderAPIError as error:
            if error.status != refusal.status:
                raise
            return error
        return None

    def _adapt_tools(self, tools: list[Json]) -> None:
        for tool in tools:
            key, name = _key(tool), refusals.name_of(tool)
            if key in self._trial.converted or simplified(tool) == tool:
                self._trial.omitted.add(key)
                self._changes[key] = f"left out the tool {name}"
            else:
                self._trial.converted.add(key)
                self._changes[key] = f"simplified the schema of the tool {name}"

    def _adapt_pictures(self, pictures: list[Picture]) -> None:
        converted = {picture for picture in pictures if self._is_converted(picture)}
        for picture in pictures:
            if picture in converted:
                self._trial.omitted.add(picture.key)
                self._changes[picture.key] = f"left out the picture {picture.name}"
            else:
                is_lacked = picture.mime in ("image/gif", "image/webp")  # The formats that models go without.
                self._trial.converted.add(str(picture.mime) if is_lacked else picture.key)
                self._changes[picture.key] = f"converted the picture {picture.name} ({picture.mime}) to JPEG"
        self._shown = [picture for picture in self._shown if picture.key not in self._trial.omitted]


async def _bisect(parts: list[Part], is_refused: Callable[[list[Part]], Awaitable[object]]) -> list[Part]:
    """Those that are refused alone."""
    if not (parts and await is_refused(parts)):
        return []
    if len(parts) == 1:
        return parts
    half = len(parts) // 2
    return await _bisect(parts[:half], is_refused) + await _bisect(parts[half:], is_refused)


def _parameters_of(call: ChatCall) -> Json:
    return {"tool_choice": call.request.tool_choice} | call.parameters()


def _key(tool: Json) -> str:
    return fastjson.as_text(tool)
