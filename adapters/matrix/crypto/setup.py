"""Making the device that the bot has logged in as one that others can encrypt for."""

import os

from adapters.matrix.crypto.cross_signing import cross_sign
from adapters.matrix.crypto.device import Device
from adapters.matrix.crypto.directory import Directory
from adapters.matrix.crypto.megolm import Megolm
from adapters.matrix.homeserver import DEVICE_ID, Homeserver, v3
from adapters.matrix.settings import MatrixSettings
from core.adapter import (
    AdapterState,
    Json,
    RateLimitedError,
    RefusedError,
    UnavailableError,
    log,
)


async def set_up(server: Homeserver, state: AdapterState, settings: MatrixSettings, user: str) -> Megolm:
    """Raises RefusedError where this login cannot have keys."""
    if not server.device_id:
        raise RefusedError("access_token belongs to no device. Use user and password.")
    directory = Directory(server)
    device = await Device.load(server, state, directory, user)
    request: Json = {"device_keys": {user: []}}
    published = await server.request("POST", v3("keys", "query"), request)
    known = published.get("device_keys", {}).get(user, {}).get(device.id)
    if not known:
        await device.publish()
    elif known.get("keys") != device.keys["keys"]:
        # Replacing them would break whoever holds them, and clients refuse a device whose keys change.
        if settings.access_token:
            raise RefusedError(
                "The device of access_token has keys that another client or home holds. "
                "Use user and password, or the token of a new login that no client has used."
            )
        await state.set("device", f"{DEVICE_ID}-{os.urandom(4).hex().upper()}")
        server.token = ""
        raise UnavailableError(f"This home lacks the keys of {device.id}. Roost logs in as a new device.")
    try:
        await cross_sign(server, state, settings, device, published)
    except RateLimitedError:
        raise
    except (RefusedError, UnavailableError) as error:
        log.warning("the bot's device is not cross-signed, so clients may distrust it", reason=str(error))
    return Megolm(state, directory, device)
