"""A plugin that Summary Workbench's own server runs elsewhere, reached over its HTTP protocol."""

from __future__ import annotations

import asyncio
from typing import Any

import aiohttp
from pydantic import BaseModel, ConfigDict, ValidationError
from yarl import URL

from core.base.errors import RoostError, describe
from core.base.fastjson import Json
from core.base.net import proxy_for
from core.formats.contract import Build, BuildRequest, LoadError, subclass_of
from core.formats.workbench.config import Kind
from core.formats.workbench.plugin import WorkbenchPlugin
from core.formats.workbench.tools import tool_of
from core.formats.worker_plugins import WorkerTool

CONFIG_TIMEOUT = 30
START_WAIT = 1
"""Seconds for which the bot's start waits for the server."""
PUBLIC_METADATA = ("type", "model", "homepage", "sourcecode")
"""The server mixes the plugin's environment into its metadata, and that may hold secrets."""


class _Served(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str
    type: Kind
    version: str = ""
    metadata: dict[str, Any] = {}
    validators: dict[str, dict[str, Any]] = {}


class RemotePlugin(WorkbenchPlugin):
    address: URL

    async def call(self, chat: str, tool: WorkerTool, arguments: dict[str, Any], losses: list[str]) -> Json:
        status, reply = await _ask_server("POST", self.address, arguments)
        if not reply.get("success"):
            raise RoostError(_reason(reply) or f"its server answered HTTP {status}")
        if not isinstance(results := reply.get("data"), list) or len(results) != len(arguments["batch"]):
            raise RoostError("its server did not answer with one result for each item")
        return {"value": results}


async def build_remote(request: BuildRequest, url: str) -> Build:
    where = f"The url of [plugins.{request.plugin_id}]"
    try:
        address = URL(url)
        if address.scheme not in ("http", "https") or not address.host:
            raise RoostError("expected an address that starts with http:// or https://")
        address = address.with_path(address.path.rstrip("/") + "/").with_query(address.query)
        served = await _describe(request, address)
    except (RoostError, ValueError) as error:
        raise LoadError(f"{where}: {error}.") from None
    metadata = {key: served.metadata[key] for key in PUBLIC_METADATA if key in served.metadata}
    schema = served.validators.get("full") or served.validators.get("argument") or {}
    tool = tool_of(served.type, served.name, metadata, schema, served.name)
    kind = subclass_of(RemotePlugin, request=request, tools=[tool], address=address)
    return Build(kind, display_name=served.name, metadata=metadata)


async def _describe(request: BuildRequest, address: URL) -> _Served:
    try:
        with request.progress_after(START_WAIT, f"waiting for {address.host}"):
            async with asyncio.timeout(CONFIG_TIMEOUT):
                _, reply = await _ask_server("GET", (address / "config").with_query(address.query))
        return _Served.model_validate(reply)
    except TimeoutError:
        raise RoostError(f"its server did not answer within {CONFIG_TIMEOUT} s") from None
    except ValidationError:
        raise RoostError("its /config is not that of a Summary Workbench plugin") from None


async def _ask_server(method: str, address: URL, body: Any = None) -> tuple[int, dict[str, Any]]:
    """The caller sets the deadline."""
    try:
        async with aiohttp.request(
            method, address, json=body, proxy=proxy_for(str(address)), timeout=aiohttp.ClientTimeout()
        ) as response:
            try:
                reply = await response.json(content_type=None)
            except ValueError:
                reply = None
    except (aiohttp.ClientError, OSError) as error:
        raise RoostError(f"its server cannot be reached ({describe(error)})") from None
    if not isinstance(reply, dict):
        raise RoostError(f"its server answered HTTP {response.status} without a JSON object")
    return response.status, reply


def _reason(reply: dict[str, Any]) -> str:
    problems = [
        f"{'.'.join(map(str, each.get('loc', ())))}: {each.get('msg')}" if isinstance(each, dict) else each
        for each in reply.get("errors") or ()
    ]
    return "; ".join(map(str, problems)) or str(reply.get("message") or "")
