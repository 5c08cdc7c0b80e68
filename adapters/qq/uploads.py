"""Files, which go to QQ in parts. A single request holds no more than about 10 MB."""

import asyncio
import hashlib

from adapters.qq.api import Api, path_of
from core.adapter import Json, UnavailableError, ignoring, read_upload
from core.chat import File, Media, Record, Session

MEDIA = 7
PICTURE, VIDEO, VOICE, FILE = 1, 2, 3, 4
MAX_FILE_BYTES = 100 * 2**20
HEAD_BYTES = 10_002_432
"""QQ wants a hash of this much of the file too."""
PART_NOT_READY = 40093001
PART_TRIES, PART_PAUSE = 30, 1.0


async def media_body(api: Api, media: Media, session: Session) -> Json:
    """Upload the file, and give the body of the message that shows it."""
    name, data, mime = await read_upload(media, max_bytes=MAX_FILE_BYTES)
    about = {"file_type": _file_type(media, mime), "file_name": name, "file_size": len(data)}
    hashes = await asyncio.to_thread(_hashes, data)
    plan = await api.call("POST", path_of(session, "upload_prepare"), about | hashes)
    upload, size = {"upload_id": plan["upload_id"]}, int(plan["block_size"])
    for position, part in enumerate(sorted(plan["parts"], key=lambda part: int(part.get("index", 0)))):
        block = data[position * size : (position + 1) * size]
        await api.put(part["presigned_url"], block)
        md5 = await asyncio.to_thread(_hash, "md5", block)
        done = {"part_index": part.get("index", 0), "block_size": len(block), "md5": md5}
        await _finish_part(api, session, upload | done)
    uploaded = await api.call("POST", path_of(session, "files"), upload)
    return {"msg_type": MEDIA, "content": " ", "media": {"file_info": uploaded["file_info"]}}


async def _finish_part(api: Api, session: Session, body: Json) -> None:
    for _ in range(PART_TRIES):
        with ignoring(PART_NOT_READY):
            await api.call("POST", path_of(session, "upload_part_finish"), body)
            return
        await asyncio.sleep(PART_PAUSE)
    raise UnavailableError("QQ did not confirm a part of the file.")


def _hashes(data: bytes) -> Json:
    return {
        "md5": _hash("md5", data),
        "sha1": _hash("sha1", data),
        "md5_10m": _hash("md5", data[:HEAD_BYTES]),
    }


def _hash(algorithm: str, data: bytes) -> str:
    return hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()


def _file_type(media: Media, mime: str) -> int:
    if isinstance(media, File):
        return FILE
    if isinstance(media, Record):
        return VOICE if mime in ("audio/silk", "audio/wav", "audio/x-wav", "audio/mpeg") else FILE
    return PICTURE if mime.startswith("image/") else VIDEO if mime == "video/mp4" else FILE
