"""QQ's voice format, which no speech model reads. Run as a program, this turns SILK on stdin into WAV."""

import io
import subprocess
import sys
import wave

SAMPLE_RATE = 24_000
TIMEOUT = 20


def to_wav(silk: bytes) -> bytes | None:
    """None for a damaged recording. It blocks.

    The decoder is old C code and its input is anybody's, so it gets a process of its own to crash in.
    """
    try:
        command = [sys.executable, "-P", __file__]
        return subprocess.run(command, input=silk, capture_output=True, timeout=TIMEOUT, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None


def _decode(silk: bytes) -> bytes:
    import pysilk  # type: ignore[import-untyped]

    samples, wav = io.BytesIO(), io.BytesIO()
    # Files that are not Tencent's end with a packet length of -1.
    pysilk.decode(io.BytesIO(silk.removesuffix(b"\xff\xff")), samples, SAMPLE_RATE)
    with wave.open(wav, "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(SAMPLE_RATE)
        file.writeframes(samples.getvalue())
    return wav.getvalue()


if __name__ == "__main__":
    sys.stdout.buffer.write(_decode(sys.stdin.buffer.read()))
