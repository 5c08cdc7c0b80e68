"""Matrix's unpadded base64, and its signed JSON."""

import base64
import json
from collections.abc import Callable

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from core.adapter import MALFORMED, Json


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode().rstrip("=")


def decode(text: str) -> bytes:
    """Takes the URL-safe alphabet too."""
    return base64.urlsafe_b64decode(text + "==")


def signed(value: Json, user_id: str, key_name: str, sign: Callable[[bytes], str]) -> Json:
    return value | {"signatures": {user_id: {f"ed25519:{key_name}": sign(_canonical(value))}}}


def is_signed(value: Json, user_id: str, key_name: str, public_key: str) -> bool:
    # Not with vodozemac, which panics at a key of the wrong length.
    try:
        signature = decode(value["signatures"][user_id][f"ed25519:{key_name}"])
        Ed25519PublicKey.from_public_bytes(decode(public_key)).verify(signature, _canonical(value))
    except (InvalidSignature, *MALFORMED):
        return False
    return True


def _canonical(value: Json) -> bytes:
    covered = {key: item for key, item in value.items() if key not in ("signatures", "unsigned")}
    return json.dumps(covered, ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode()
