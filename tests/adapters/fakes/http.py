"""The user of the HTTP adapter is OpenAI's own client."""

import asyncio
import base64
import re

import openai

from tests.adapters.fake import TIMEOUT, Attachment, Fake, Sent, free_port

TOKEN = "the-web-token-of-this-test"
_LINK = re.compile(r"!?\[([^\]]*)\]\(data:([^;]*);base64,([^)]*)\)")


def part(attachment):
    url = f"data:{attachment.mime};base64,{base64.b64encode(attachment.data).decode()}"
    if attachment.mime.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"filename": attachment.name, "file_data": url}}


class FakeHttp(Fake):
    features = frozenset({"images_in", "files_in", "images_out", "files_out", "streaming"})
    user_id = "alice"

    async def start(self, stack, request):
        listen = f"127.0.0.1:{free_port()}"
        self.settings = {"type": "http"}
        self.config = {"web": {"enabled": True, "listen": listen, "token": TOKEN}}
        self.client = await stack.enter_async_context(
            openai.AsyncOpenAI(
                base_url=f"http://{listen}/v1",
                api_key=TOKEN,
                max_retries=0,
                timeout=TIMEOUT,
                # It speaks plain HTTP, and loading the authorities takes as long as starting the bot.
                http_client=openai.DefaultAsyncHttpxClient(trust_env=False, verify=False),
            )
        )
        self._readers = []
        stack.callback(lambda: [reader.cancel() for reader in self._readers])

    async def say(self, text, *, chat="private", mention=False, reply_to=None, attachment=None):
        content = [{"type": "text", "text": text}, part(attachment)] if attachment else text
        stream = await self.client.chat.completions.create(
            model="roost", messages=[{"role": "user", "content": content}], user=self.user_id, stream=True
        )
        self._readers.append(asyncio.create_task(self._read(stream)))

    async def _read(self, stream):
        sent, whole = Sent("private", ""), ""
        async for chunk in stream:
            if fresh := chunk.choices[0].delta.content:
                if not whole:
                    self.sent.append(sent)
                whole += fresh
                sent.text = _LINK.sub("", whole).strip()
                sent.attachments = [
                    Attachment(name, base64.b64decode(data), mime)
                    for name, mime, data in _LINK.findall(whole)
                ]
                self.changed()
