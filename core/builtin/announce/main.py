import asyncio
import re
from unicodedata import normalize

from pydantic import BaseModel

from core.chat import MessageEvent
from core.plugin import BasePlugin, RoostError, register

CHAT = r"([^\s:]+:[dg]m:[^\s,，、]+)[\s,，、]*"


class Announce(BasePlugin):
    class Settings(BaseModel):
        chats: list[str] = []

    texts = {
        "empty": {"en": "Say what to announce, after the chats.", "zh": "请在会话 ID 之后写上公告内容。"},
        "nowhere": {
            "en": "I know no group yet. Name a chat before the text, such as qq:gm:123.",
            "zh": "我还没有见过任何群。请在内容前写上会话 ID，例如 qq:gm:123。",
        },
        "unknown": {
            "en": "{chat} is no chat of mine, so nothing was sent.",
            "zh": "没有 {chat} 这个会话，公告未发送。",
        },
        "mistyped": {
            "en": '"{word}" looks like a mistyped chat id, so nothing was sent. '
            "Send /id in a chat to see its id, or start the text with another word.",
            "zh": "“{word}”像是写错的会话 ID，公告未发送。请在会话里发送 /id 查看 ID，或换一个词开头。",
        },
        "sent": {
            "en": "Announced in {sent} of {total} chats.",
            "zh": "已在 {total} 个会话中的 {sent} 个发布公告。",
        },
        "queued": {"en": "{chat}: it goes out when the platform takes it.", "zh": "{chat}：平台恢复后发送。"},
    }

    @register.command(
        admin=True,
        timeout=300,
        help={
            "en": "Send a text to every group, or to the chats named before it.",
            "zh": "向所有群发送公告；在内容前写上会话 ID 则只发给它们。",
        },
    )
    async def announce(self, event: MessageEvent, text: str) -> str:
        named = []
        while found := re.match(CHAT, text):
            named.append(found[1])
            text = text[found.end() :]
        if not text:
            raise RoostError(self.ctx.text("empty"))
        if await self._looks_like_a_chat(word := text.split()[0]):
            raise RoostError(self.ctx.text("mistyped", word=word))
        chats = list(
            dict.fromkeys(named or self.ctx.settings_for(event.session).chats or await self._groups())
        )
        if not chats:
            raise RoostError(self.ctx.text("nowhere"))
        for sid in chats:
            if not (re.fullmatch(CHAT, sid) and self.ctx.chats.has_adapter(sid)):
                raise RoostError(self.ctx.text("unknown", chat=sid))
        results = await asyncio.gather(*(self.ctx.send(sid, text) for sid in chats))
        lines = [
            self.ctx.text("sent", sent=sum(each.ok and not each.queued for each in results), total=len(chats))
        ]
        if named or not event.session.is_group:  # A group is not told where else the bot is.
            for sid, result in zip(chats, results, strict=True):
                if result.queued or not result.ok:
                    lines.append(self.ctx.text("queued", chat=sid) if result.ok else f"{sid}: {result.err}")
        return "\n".join(lines)

    async def _looks_like_a_chat(self, word: str) -> bool:
        """Taken as text, it would send to every group what was meant for one."""
        word = normalize("NFKC", word).lower().rstrip(",:")
        return bool(re.match(r"[^:]+:[dg]m(:|$)", word)) or any(
            word.startswith(f"{chat.adapter_name.lower()}:")
            or (word == chat.session_id and word.lstrip("-").isdigit())
            for chat in await self.ctx.chats.sessions()
        )

    async def _groups(self) -> list[str]:
        sessions = await self.ctx.chats.sessions()
        return [session.parent.sid for session in sessions if session.is_group]
