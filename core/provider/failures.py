"""What a provider's refusal means. Each vendor words the same few failures in its own way."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from core.base import fastjson
from core.llm import ProviderAPIError
from core.llm.client import FailureKind

_TOO_LONG = (
    r"(?i)context[ _-]?(length|window|size|limit)|maximum (prompt|input|model) length|too many (\w+ )?tokens"
    r"|(prompt|input|request|messages?|conversation)\b[^.]{0,40}too[ _](long|large)|too large for model"
    r"|reduce the length|token count[^.]{0,40}exceed|exceed[^.]{0,40}(token limit|tokens allowed)"
    r"|(input|prompt) (length|tokens)[^.]{0,40}exceed|exceeds max length|range of input length"
    r"|(prompt|input) exceeds[^.]{0,20}length|number of tokens[^.]{0,20}exceed|.inputs. tokens \+"
    r"|(?<!ly )token limit (exceeded|reached)"  # Not a daily or monthly one.
    r"|(?<!_)tokens[^.]{0,40}exceed[^.]{0,20}max|超长|过长|上下文长度|超[过出].{0,12}(长度|token)"
)
_MAX_TOKENS_TOO_LARGE = r"(?i)max_\w*tokens\W* is too (large|big)"
_BAD_KEY = (
    r"(?i)insufficient[ _](quota|balance|credits)|credit balance|api[ _]key[ _](not valid|invalid|expired)"
    r"|(invalid|incorrect)[ _]api[ _]key|authentication_error|permission_error|余额不足"
)
_BAD_GENERATION = r"tool_use_failed|output_parse_failed|error parsing tool call"
_PER_MINUTE = r"(?i)tokens per min|\bTPM\b"
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
}


class UnreachableError(ProviderAPIError):
    """No connection could be made."""


class SilenceError(ProviderAPIError):
    """The deadline passed. Each such attempt costs a whole timeout, so there are fewer retries."""


class GenerationError(ProviderAPIError):
    """The request was in order, and the model's answer was not. The next may be."""


class TokenQuotaError(ProviderAPIError):
    """One request is over the plan's tokens a minute. Another model or a shorter prompt may help."""


def failure(status: int, body: Any, headers: Mapping[str, str], provider: str, url: str) -> ProviderAPIError:
    """The error in `body`, which is parsed JSON or text. It may have come with HTTP 200."""
    error = body[0] if isinstance(body, list) and body else body
    if isinstance(error, dict):
        error = error.get("error") or error
    reason = str(error)
    if isinstance(error, dict):
        reason = _reason(error)
        if status == 200:
            status = _inner_status(error)
    kind = _kind(status, str(error))
    error_type = ProviderAPIError
    if re.search(_BAD_GENERATION, str(error)):
        kind, error_type = "unavailable", GenerationError
    elif status in (413, 429) and re.search(_PER_MINUTE, reason):
        counts = re.search(r"Limit:? (\d{1,12}), Requested:? (\d{1,12})", reason)
        is_over = counts and int(counts[2]) > int(counts[1])
        kind, error_type = ("too_long", TokenQuotaError) if is_over else ("unavailable", error_type)
    reason = " ".join(reason.split()).rstrip(".") or "no reason was given"
    message = f"{'Error' if status == 200 else f'HTTP {status}'}: {reason}."
    failed = error_type(message, kind, status=status, retry_after=_retry_after(headers, str(error)))
    failed.args = (message + _advice(failed, headers, f"[providers.{provider}]", url),)
    return failed


def _advice(error: ProviderAPIError, headers: Mapping[str, str], table: str, url: str) -> str:
    if isinstance(error, TokenQuotaError):
        return f" Lower context_size and max_tokens under {table}, or change the plan."
    if error.kind == "key":
        return f" Check api_key under {table}, and the account's credit."
    if error.status in (404, 405):
        return f" The address was {url}. Check the model's name, and base_url under {table}."
    if "v1/responses" in str(error):
        return f' Set api = "responses" under {table}.'
    if "Location" in headers:
        return f" It has moved to {headers['Location']}. Change base_url under {table}."
    return ""


def _reason(error: dict[str, Any]) -> str:
    reason = str(error.get("message") or error.get("detail") or error)
    if isinstance(parameter := error.get("param"), str) and parameter not in reason:
        reason = f"{reason.rstrip('.')} ('{parameter}')"
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and (raw := metadata.get("raw")):  # OpenRouter's own message says nothing.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            raw = _reason((fastjson.loads(raw) if isinstance(raw, str) else raw)["error"])
        reason = f"{reason.rstrip('.')}: {raw}"
    return reason


def _inner_status(error: dict[str, Any]) -> int:
    for field in ("code", "status", "status_code"):
        if re.fullmatch(r"[45]\d\d", code := str(error.get(field))):
            return int(code)
    return _STATUS_OF_TYPE.get(str(error.get("type"))) or _STATUS_OF_TYPE.get(str(error.get("code")), 200)


def _kind(status: int, text: str) -> FailureKind:
    if status in (401, 402) or re.search(_BAD_KEY, text):
        return "key"
    # "message" is the error's own key, and says nothing of what is too long.
    words = text.replace("'message':", "")
    is_too_long = re.search(_TOO_LONG, words) and not re.search(_MAX_TOKENS_TOO_LARGE, text)
    if status == 413 or (status != 429 and is_too_long):
        return "too_long"
    if status == 403:
        return "refused" if "moderation" in text else "key"
    return "unavailable" if status in (200, 408, 409, 425, 429) or status >= 500 else "refused"


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    if value:
        from email.utils import mktime_tz, parsedate_tz

        date = parsedate_tz(value)
        return max(0, mktime_tz(date) - time.time()) if date else None
    in_body = re.search(r"(?:retryDelay\W+|try again in )(\d+(\.\d+)?)s", text)
    return float(in_body[1]) if in_body else None
