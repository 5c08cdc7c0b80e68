"""The HTTP routes that adapters and plugins add to the running web server."""

from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler

IsPublic = bool | Callable[[web.Request], bool]


@dataclass(eq=False, repr=False)
class Mount:
    owner: object
    handler: Handler
    public: IsPublic


class Routes:
    """aiohttp's own router is frozen once the server has started."""

    def __init__(self) -> None:
        self._mounts: dict[tuple[str, str], Mount] = {}

    def mount(self, owner: object, method: str, path: str, handler: Handler, *, public: IsPublic) -> None:
        """The method "*" takes any, and a path that ends in "/*" takes all below it."""
        self._mounts[method.upper(), path] = Mount(owner, handler, public)

    def unmount(self, owner: object) -> None:
        self._mounts = {route: mount for route, mount in self._mounts.items() if mount.owner is not owner}

    def find(self, request: web.Request) -> Mount | None:
        """An exact path, or else the longest prefix. No prefix hides a route of the bot's own."""
        path, found = request.path, list[tuple[int, Mount]]()
        for (method, pattern), mount in self._mounts.items():
            if method not in (request.method, "*"):
                continue
            if pattern == path:
                return mount
            if pattern.endswith("/*") and f"{path}/".startswith(pattern[:-1]):
                found.append((len(pattern), mount))
        if found and (request.match_info.http_exception or path.startswith("/static/plugin/")):
            return max(found, key=lambda pair: pair[0])[1]
        return None
