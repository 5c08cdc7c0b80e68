"""Stands in for `taskweaver.plugin.utils`."""

from __future__ import annotations

import json
from typing import Any


def make_api_call(
    host: Any = "",
    endpoint: Any = "",
    method: Any = "GET",
    headers: dict[str, str] | None = None,
    query_params: dict[str, Any] | None = None,
    body: Any = "",
    timeout_secs: float = 60,
) -> str:
    """Returns a JSON object of `status`, `status_code` and `response`, as text."""
    from urllib.error import HTTPError
    from urllib.parse import urlencode, urljoin
    from urllib.request import Request, urlopen

    url = urljoin(host if "://" in host else f"https://{host}", endpoint)
    if not url.startswith(("http://", "https://")):
        raise ValueError(f"{url} is not a web address")
    if query_params:
        url += ("&" if "?" in url else "?") + urlencode(query_params, doseq=True)
    headers = {"Content-Type": "application/json"} if headers is None else headers
    data = None if method.upper() == "GET" else json.dumps(body).encode()
    try:
        with urlopen(Request(url, data, headers, method=method.upper()), timeout=timeout_secs) as response:
            status, code, text = "success", response.status, response.read().decode(errors="replace")
    except OSError as error:
        status, code, text = "error", error.code if isinstance(error, HTTPError) else 500, str(error)
    return json.dumps({"status": status, "status_code": code, "response": text})
