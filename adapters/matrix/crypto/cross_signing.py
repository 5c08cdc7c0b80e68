"""Signing the bot's device with its account's identity, without which clients warn of it or shut it out."""

import hmac
import os
from functools import reduce
from operator import xor

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from adapters.matrix.crypto.device import Device
from adapters.matrix.crypto.files import aes_ctr
from adapters.matrix.crypto.signatures import decode, encode, is_signed, signed
from adapters.matrix.homeserver import Homeserver, v3
from adapters.matrix.settings import MatrixSettings
from core.adapter import MALFORMED, AdapterState, ApiError, Json, RefusedError

_SECRET = "m.cross_signing.self_signing"
_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


class _Key:
    def __init__(self, seed: str) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(decode(seed))
        self.public = encode(self._private.public_key().public_bytes_raw())

    def described(self, user_id: str, usage: str) -> Json:
        return {"user_id": user_id, "usage": [usage], "keys": {f"ed25519:{self.public}": self.public}}

    def sign(self, value: Json) -> Json:
        return signed(value, value["user_id"], self.public, lambda data: encode(self._private.sign(data)))


async def cross_sign(
    server: Homeserver, state: AdapterState, settings: MatrixSettings, device: Device, published: Json
) -> None:
    """`published` is the account's public keys. An identity that it has is never replaced."""
    user = device.user_id
    current = next(iter(published.get("self_signing_keys", {}).get(user, {}).get("keys", {}).values()), "")
    if is_signed(published["device_keys"].get(user, {}).get(device.id, {}), user, current, current):
        return
    seeds = await state.get(f"identity {user}")
    if user not in published.get("master_keys", {}):
        seeds = seeds or {
            usage: encode(os.urandom(32)) for usage in ("master", "self_signing", "user_signing")
        }
        await state.set(f"identity {user}", seeds)
        await _publish_identity(server, settings, user, seeds)
        key = _Key(seeds["self_signing"])
    elif not seeds or (key := _Key(seeds["self_signing"])).public != current:
        key = await _recover(server, user, settings.recovery_key)
    request = {user: {device.id: key.sign(device.keys)}}
    if (await server.request("POST", v3("keys", "signatures", "upload"), request)).get("failures"):
        raise RefusedError("The homeserver did not take the signature. Check recovery_key.")


async def _publish_identity(server: Homeserver, settings: MatrixSettings, user: str, seeds: Json) -> None:
    master = _Key(seeds["master"])
    request = {
        f"{usage}_key": master.sign(_Key(seed).described(user, usage)) for usage, seed in seeds.items()
    }
    if settings.password:  # Before Matrix 1.11, even an account's first keys need it.
        identifier = {"type": "m.id.user", "user": user}
        request["auth"] = {
            "type": "m.login.password",
            "identifier": identifier,
            "password": settings.password,
        }
    await server.request("POST", v3("keys", "device_signing", "upload"), request)


async def _recover(server: Homeserver, user: str, recovery_key: str) -> _Key:
    """The self-signing key, from the secrets that another client has left on the homeserver."""
    if not recovery_key:
        raise RefusedError(
            "The account has an identity that another client made. Set recovery_key to its recovery key, "
            "which Element gives under Settings, Encryption."
        )
    keys = HKDF(SHA256(), 64, bytes(32), _SECRET.encode()).derive(_decode_recovery_key(recovery_key))
    try:
        stored = await server.request("GET", v3("user", user, "account_data", _SECRET))
        for secret in stored["encrypted"].values():
            ciphertext = decode(secret["ciphertext"])
            if hmac.compare_digest(hmac.digest(keys[32:], ciphertext, "sha256"), decode(secret["mac"])):
                return _Key(aes_ctr(ciphertext, keys[:32], decode(secret["iv"])).decode())
    except (ApiError, *MALFORMED):
        pass
    raise RefusedError("recovery_key does not open this account's secrets. Get a new one in Element.")


def _decode_recovery_key(text: str) -> bytes:
    try:
        number = reduce(lambda total, digit: total * 58 + _BASE58.index(digit), "".join(text.split()), 0)
        data = number.to_bytes(35)
    except (ValueError, OverflowError):
        data = b""
    if not data.startswith(b"\x8b\x01") or reduce(xor, data):
        raise RefusedError("recovery_key is mistyped. It is twelve groups of four letters and digits.")
    return data[2:34]
