"""Encrypted attachments."""

import hashlib
import os

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from adapters.matrix.crypto.signatures import decode, encode
from core.adapter import Json
from core.chat import MediaError


def aes_ctr(data: bytes, key: bytes, iv: bytes) -> bytes:
    """It both encrypts and decrypts."""
    return Cipher(algorithms.AES256(key), modes.CTR(iv)).encryptor().update(data)


def encrypt(data: bytes) -> tuple[bytes, Json]:
    """The ciphertext, and an event's `file` without its `url`."""
    key, iv = os.urandom(32), os.urandom(8) + bytes(8)
    ciphertext = aes_ctr(data, key, iv)
    url_safe = encode(key).replace("+", "-").replace("/", "_")
    return ciphertext, {
        "v": "v2",
        "key": {
            "kty": "oct",
            "alg": "A256CTR",
            "ext": True,
            "key_ops": ["encrypt", "decrypt"],
            "k": url_safe,
        },
        "iv": encode(iv),
        "hashes": {"sha256": encode(hashlib.sha256(ciphertext).digest())},
    }


def decrypt(ciphertext: bytes, secret: str) -> bytes:
    """`secret` is the key, the IV and the hash, with spaces between them."""
    try:
        key, iv, digest = map(decode, secret.split(" "))
        if hashlib.sha256(ciphertext).digest() != digest:
            raise MediaError("The encrypted file is not the one that was sent.")
        return aes_ctr(ciphertext, key, iv)
    except ValueError:
        raise MediaError("The encrypted file came with a key that cannot be used.") from None
