"""Reading and changing config.toml, and trying what it names."""

from __future__ import annotations

import asyncio
from functools import cache
from typing import Any

from aiohttp import web
from pydantic import Field

from core.base.fastjson import Json
from core.config import Config
from core.host import Host
from core.host.manual_calls import ManualCalls
from core.loader.adapter_types import adapter_class, bundled_types
from core.provider.catalog import APIS, PRESETS
from core.web.adapter import NAME
from core.web.masking import masked
from core.web.reading import Body, body_of, file_name
from core.web.revisions import revisions
from core.web.saving import read_tables, save, variables_of
from core.web.server import SERVER


class Change(Body):
    path: list[str] = Field(min_length=1)
    value: Any


class Edit(Body):
    changes: list[Change]
    base: dict[str, str] | None = None
    literal: bool = False
    strict: bool = False


async def show(host: Host, request: web.Request) -> Json:
    _, tables = await read_tables(host)
    return {
        "tables": masked(host, tables),
        "revisions": revisions(request.app[SERVER].auth.token, tables, await variables_of(host)),
        "schema": await asyncio.to_thread(_schema),
        "provider_types": [*APIS, *PRESETS],
        "adapter_types": bundled_types(),
    }


async def change(host: Host, request: web.Request) -> Json:
    edit = await body_of(request, Edit)
    wanted = {tuple(each.path): each.value for each in edit.changes}
    warnings = await save(
        host, request.app[SERVER], wanted, base=edit.base, literal=edit.literal, strict=edit.strict
    )
    return {"warnings": host.secrets.redact_all(warnings)}


async def adapter_type(host: Host, request: web.Request) -> Json:
    name = file_name(request.match_info["type"])
    return (await adapter_class(host.home, name, name)).Settings.model_json_schema()


async def check_provider(host: Host, request: web.Request) -> Json:
    report = await host.models.check(
        request.match_info["name"], ManualCalls(host, "owner", NAME).as_in_a_chat
    )
    return {"result": "\n".join([report.text, *report.warnings]), "warnings": report.warnings}


async def check_adapter(host: Host, request: web.Request) -> Json:
    if (name := request.match_info["name"]) not in host.config.adapters:
        raise web.HTTPNotFound(text=f"There is no [adapters.{name}].")
    result = await host.platforms.check(name, host.config.adapters[name])
    # A check cannot bind a port that the running adapter may hold, so that adapter's error is added.
    error = (running := host.platforms.running.get(name)) and running.connection.error
    warnings = [f"{name} is not connected: {error}"] if error else []
    answer: Json = host.secrets.redact_all({"result": "\n".join([result, *warnings]), "warnings": warnings})
    return answer


@cache
def _schema() -> Json:
    return Config.model_json_schema()
