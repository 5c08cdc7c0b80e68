"""How a process describes itself to the others."""

from __future__ import annotations

import hashlib
import json
import os
import socket

from core import __version__
from core.base.logs import log
from core.base.text import digest
from core.cluster.leases import Leases, differences
from core.config import split_address
from core.formats.source import Source
from core.host import Host
from core.loader import Loader
from core.web import WebServer
from core.web.server import local_url

_OWN = {"cluster": True, "store": True, "log": True, "web": {"listen"}}
"""The settings that may differ from one machine to the next."""
_ADVICE = {
    "version": "Finish the upgrade.",
    "configuration": "Give each the same config.toml and the same variables.",
    "plugins": "Give each the same data/plugins.",
    "token": "Set token under [web], or a login holds in one process alone.",
}


class Identity:
    def __init__(self, host: Host, leases: Leases, loader: Loader, web: WebServer) -> None:
        self._host = host
        self._leases = leases
        self._loader = loader
        self._web = web
        self._facts: tuple[object, ...] = ()
        self._different: dict[tuple[str, str], int] = {}
        """By process and part: in how many polls in a row."""

    async def publish(self) -> None:
        """It costs little while nothing has changed."""
        config, web = self._host.config, self._web
        found = {name: each.candidate.source for name, each in sorted(self._loader.supervisors.items())}
        sources = {name: source for name, source in found.items() if not source.bundled}
        if (facts := (config, sources, web.url)) == self._facts:
            return
        parts = {
            "version": __version__,
            "configuration": config.model_dump(mode="json", exclude=_OWN),  # type: ignore[arg-type]
            "plugins": {name: _digests(source) for name, source in sources.items()},
            "token": web.auth.token,
        }
        fingerprint = " ".join(f"{part}={_digest(value)}" for part, value in parts.items())
        name = config.cluster.name or f"{socket.gethostname()}:{os.getpid()}"
        await self._leases.cluster.join(name, self._address(), fingerprint)
        self._facts = facts

    def warn_of_differences(self, after_polls: int) -> None:
        """Not at once, since an edit on a shared volume reaches each process in its own time."""
        live = self._leases.live
        own = next((each.fingerprint for each in live if each.is_own), "")
        found = [(each.name, part) for each in live for part in differences(own, each.fingerprint)]
        self._different = {key: self._different.get(key, 0) + 1 for key in found}
        for (name, part), polls in self._different.items():
            if polls == after_polls:
                log.warning(f"another process differs in its {part}. {_ADVICE[part]}", process=name)

    def _address(self) -> str:
        config, url = self._host.config, self._web.url
        if url is None or config.cluster.address:
            return config.cluster.address or ""
        if split_address(config.web.listen)[0] in ("0.0.0.0", "::"):
            return local_url(socket.gethostname(), int(url.rpartition(":")[2]))
        return url


def _digests(source: Source) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in source.files.items()}


def _digest(value: object) -> str:
    """Short, since the values hold secrets."""
    return digest(json.dumps(value, sort_keys=True), 6)
