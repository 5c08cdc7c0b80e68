"""AstrBot, started by its own command and changed only by its settings.

Before you raise VERSION, read the new one's start-up for anything else that calls the internet.
"""

from __future__ import annotations

import asyncio
import json
from contextlib import suppress
from pathlib import Path

import aiohttp
from aiohttp.test_utils import unused_port

from benchmarks.harness import BOT_ID, launch
from benchmarks.speed.hosts import Host
from core.config import ChatSettings

VERSION = "4.29.3"
HISTORY_TURNS = ChatSettings().history_turns


class AstrBot(Host):
    def __init__(self, home: Path, python: Path) -> None:
        super().__init__(home)
        self.command = [python, "-m", "astrbot.cli", "run"]
        self._onebot_port = unused_port()

    def set_up(self) -> None:
        stand_ins = f"http://127.0.0.1:{self.port}"
        account = {"id": "qq", "type": "aiocqhttp", "enable": True}
        service = {"id": "main", "type": "openai_chat_completion", "provider_type": "chat_completion"}
        settings = {
            "config_version": 5,
            "platform": [{**account, "ws_reverse_host": "127.0.0.1", "ws_reverse_port": self._onebot_port}],
            "provider_sources": [{**service, "key": ["none"], "api_base": f"{stand_ins}/v1"}],
            "provider": [{"id": "main/m", "provider_source_id": "main", "model": "m", "enable": True}],
            "platform_settings": {"rate_limit": {"count": 0}},
            # By default it sends a chat's whole history. This gives it no more to do than Roost has.
            "agent_runner": {"config": {"compression": {"max_turns": HISTORY_TURNS}}},
            "dashboard": {"host": "127.0.0.1", "port": unused_port()},
            "disable_metrics": True,
            "t2i_endpoint": stand_ins,  # Without one, it asks its makers for a list of picture renderers.
            "pypi_index_url": stand_ins,
            # No setting turns off its download of a list of models. As its proxy, the stand-ins refuse that.
            "http_proxy": stand_ins,
            "no_proxy": ["127.0.0.1"],
        }
        (self.home / ".astrbot").touch()
        (self.home / "data").mkdir()
        (self.home / "data/cmd_config.json").write_text(json.dumps(settings))

    async def start(self) -> None:
        self.process = await launch(self.command, self.home, HOME=str(self.home), ASTRBOT_ROOT=str(self.home))
        self._dialling = asyncio.create_task(self._dial())

    async def _dial(self) -> None:
        """AstrBot does not connect to a OneBot platform. It listens for one."""
        url = f"ws://127.0.0.1:{self._onebot_port}/ws"
        headers = {"X-Self-ID": str(BOT_ID), "X-Client-Role": "Universal"}
        process = self.process
        async with aiohttp.ClientSession(headers=headers) as http:
            while process.returncode is None:
                with suppress(aiohttp.ClientError):
                    async with http.ws_connect(url) as socket:
                        return await self.play_platform(socket)
                await asyncio.sleep(0.02)
        return None
