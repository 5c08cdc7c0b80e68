"""AstrBot has one proxy for everything, whereas Roost has one for each provider and adapter."""

from fnmatch import fnmatch
from urllib.parse import urlsplit

from core.base.fastjson import Json
from core.base.net import is_loopback
from core.formats.migration.base import Migration
from core.formats.migration.tables import texts


def proxy_for(url: str, own: object, config: Json, migration: Migration) -> str | None:
    host = urlsplit(url).hostname or ""
    is_direct = is_loopback(host) or any(fnmatch(host, each) for each in texts(config.get("no_proxy")))
    proxy = str(own or (not is_direct and config.get("http_proxy")) or "").strip()
    if proxy and not proxy.startswith("http://"):
        migration.left_out.append("a proxy that is not an http:// one: Roost speaks to no other kind")
        return None
    return proxy or None
