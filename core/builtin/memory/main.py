"""Facts and summaries. Each stays in the chat where it was learnt, which keeps private things private."""

import asyncio
from unicodedata import normalize

from pydantic import BaseModel, Field, TypeAdapter

from core.builtin.memory.summaries import KEY, Summaries
from core.builtin.numbered import NumberTool
from core.builtin.shared_turns import refuse_if_withdrawn
from core.chat import BatchEvent, MessageEvent
from core.llm import LLMRequest
from core.plugin import BasePlugin, Passage, RoostError, on, register

FACT = {
    "properties": {"fact": {"type": "string", "maxLength": 300, "description": "One short, full sentence"}},
    "required": ["fact"],
}
FORGET_FACT = "Delete a remembered fact that is outdated, or that the user asks you to forget."


class Memory(BasePlugin):
    class Settings(BaseModel):
        recall: int = Field(8, ge=1, description="How many facts one request holds.")
        max_facts: int = Field(300, ge=1, description="How many facts one chat may have.")
        summaries: bool = Field(True, description="Whether old turns are summarised.")

    texts = {
        "nothing": {"en": "I remember nothing in this chat.", "zh": "本会话中还没有任何记忆。"},
        "summary": {"en": "Earlier in this chat: {text}", "zh": "本会话较早的内容：{text}"},
        "usage": {
            "en": "{prefix}memory forget NUMBER forgets a fact, and {prefix}memory forget all forgets"
            " yours here. {prefix}forget me erases all that I hold of you, in every chat.",
            "zh": "{prefix}memory forget 编号 删除一条记忆，{prefix}memory forget all "
            "删除你在本会话的全部记忆；{prefix}forget me 清除你在所有会话中的数据。",
        },
        "forgotten": {"en": "Forgotten.", "zh": "已忘记。"},
        "not_yours": {"en": "There is no such fact of yours here.", "zh": "本会话中没有属于你的这条记忆。"},
        "erased": {
            "en": "I have erased your messages, and what I remembered and scheduled for you.",
            "zh": "已清除你的消息，以及与你有关的记忆和提醒。",
        },
    }

    async def initialize(self) -> None:
        self._chats_with_facts = await self.ctx.index.collections()
        self._summaries = Summaries(self.ctx, await self.ctx.store.keys(KEY))

    @on.store_changed
    async def refresh(self, keys: set[str] | None) -> None:
        if keys is None:  # As when this process takes over an adapter. Only its holder recalls facts.
            collections, keys = await self.ctx.index.collections(), set(await self.ctx.store.keys(KEY))
            self._chats_with_facts.update(collections)
        self._summaries.chats.update(key.removeprefix(KEY) for key in keys if key.startswith(KEY))

    @register.job(every=30, timeout=3600, everywhere=True)
    async def embed(self) -> None:
        if self._chats_with_facts:
            await self.ctx.index.embed()

    @register.job(every=30, timeout=3600, everywhere=True)
    async def summarise(self) -> None:
        await self._summaries.write_those_due()

    @on.llm_request
    async def recall(self, event: BatchEvent, request: LLMRequest) -> None:
        settings, lines = self.ctx.settings_for(sid := event.sid), []
        if settings.summaries:
            self._summaries.notice_turn(sid, request)
            if sid in self._summaries.chats and (summary := await self._summaries.of(sid)):
                lines.append(f"[Earlier in this chat: {summary}]")
        if sid in self._chats_with_facts and (facts := await self._relevant(event, settings.recall)):
            lines += ["[You remember:", *map(_numbered, facts), "]"]
            if "remember" in request.tool_set:
                request.tool_set.add(NumberTool("forget_fact", FORGET_FACT, self.forget_fact))
        if lines:
            request.section("memory").content += "\n".join(lines)

    @register.tool(
        "remember",
        "Save a new fact that the user tells you, to keep it in mind for good: a name, a preference, a note.",
        FACT,
    )
    async def remember(self, event: BatchEvent, fact: str, replaces: int = 0) -> str:
        """`replaces` is kept for older callers. The schema omits it, since small models invent one."""
        await refuse_if_withdrawn(self.ctx, event)
        sid, fact = event.session.sid, " ".join(fact.split())
        facts = await self.ctx.index.passages(sid)
        number = max([int(each.source) for each in facts], default=0) + 1
        if replaces := TypeAdapter(int).validate_python(replaces or 0):
            await self.forget_fact(event, replaces)
        if not fact:
            return "Forgotten." if replaces else "Nothing was given to remember."
        if event.is_group_message():
            names = {str(each.sender.nickname or each.sender.user_id)[:40]: None for each in event.askers}
            fact += f" (from {' '.join(', '.join(names).split())})"
        if not replaces and any(_gist(each.text) == _gist(fact) for each in facts):
            return "Already remembered."
        if not replaces and len(facts) >= self.ctx.settings_for(sid).max_facts:
            raise RoostError("this chat's memory is full. Forget a fact that matters less, with forget_fact.")
        await self.ctx.index.put(sid, str(number), [fact], event.user_ids)
        self._chats_with_facts.add(sid)
        return f"Remembered as {number}. It is saved: {fact}"

    async def forget_fact(self, event: BatchEvent, number: int) -> str:
        if not await self._forget(event, str(int(number))):
            raise RoostError(f"there is no fact {number} that those who are asking may change.")
        return "Forgotten."

    @register.command(help={"en": "Show or forget what I remember here.", "zh": "查看或删除本会话的记忆。"})
    async def memory(self, event: MessageEvent, action: str = "", number: str = "") -> str:
        sid = event.session.sid
        action, number = (normalize("NFKC", word).lower() for word in (action, number))
        if action == "forget" and number:
            return self.ctx.text("forgotten" if await self._forget(event, number) else "not_yours")
        if action not in ("", "list") or number:
            return self._usage(sid)
        lines = [_numbered(fact) for fact in await self.ctx.index.passages(sid)]
        if summary := await self._summaries.of(sid):
            lines.append(self.ctx.text("summary", text=summary))
        return "\n".join([*lines, "", self._usage(sid)]) if lines else self.ctx.text("nothing")

    @register.command(help={"en": '"me" erases all your data.', "zh": "加上 me 可清除你的全部数据。"})
    async def forget(self, event: MessageEvent, what: str = "") -> str:
        if normalize("NFKC", what).lower() == "me":
            await asyncio.shield(self._erase(event.user_ids[0]))  # /stop must not leave it half done.
            return self.ctx.text("erased")
        return (
            await self.memory(event, "forget", what) if what.isdecimal() else self._usage(event.session.sid)
        )

    @register.service("memory.in_chat")
    async def in_chat(self, sid: str) -> dict[str, object]:
        passages = await self.ctx.index.passages(sid)
        facts = [{"number": int(each.source), "text": each.text, "users": each.users} for each in passages]
        return {"facts": facts, "summary": await self._summaries.of(sid)}

    @register.service("memory.forget")
    async def forget_anyones(self, sid: str, number: int) -> None:
        await self.ctx.index.put(sid, str(number), [])

    @on.chat_reset
    async def drop_summary(self, sid: str) -> None:
        await self._summaries.forget(sid)

    @on.chat_moved
    async def move(self, old: str, new: str) -> None:
        await self._summaries.move(old, new)
        for fact in await self.ctx.index.passages(old):
            await self.ctx.index.put(new, fact.source, [fact.text], fact.users)
            await self.ctx.index.put(old, fact.source, [])
            self._chats_with_facts.add(new)

    @on.user_erased
    async def drop_summaries(self, user: str, sids: set[str]) -> None:
        for sid in sids | await self._summaries.chats_of(user):
            await self._summaries.forget(sid)

    async def _erase(self, user: str) -> None:
        await self.ctx.chats.erase(user)
        # If this plugin's reload has begun meanwhile, it has not been sent its own event.
        await self.drop_summaries(user, set())

    async def _relevant(self, event: BatchEvent, limit: int) -> list[Passage]:
        """Facts that match the question, then the askers' newest: "vegetarian" matters to any dinner."""
        facts, users = await self.ctx.index.passages(event.sid), set(event.user_ids)
        if len(facts) <= limit:
            return facts
        query = " ".join(message.message_str or "" for message in event.askers)
        found = await self.ctx.index.search(event.sid, query, limit)
        others = sorted(
            (fact for fact in facts[::-1] if fact not in found), key=lambda f: users.isdisjoint(f.users)
        )
        return [*found, *others][:limit]

    async def _forget(self, event: MessageEvent | BatchEvent, number: str) -> bool:
        """Users may delete the facts that they gave. An admin may delete any, by its number."""
        sid, users = event.session.sid, set(event.user_ids)
        chosen = [
            fact
            for fact in await self.ctx.index.passages(sid)
            if (number in (fact.source, "all") and users <= set(fact.users))
            or (number == fact.source and self.ctx.is_admin(event))
        ]
        for fact in chosen:
            await self.ctx.index.put(sid, fact.source, [])
        return bool(chosen)

    def _usage(self, sid: str) -> str:
        return self.ctx.text("usage", prefix=self.ctx.chat_settings(sid).command_prefix)


def _gist(fact: str) -> str:
    return fact.casefold().rstrip(".。")


def _numbered(fact: Passage) -> str:
    return f"{fact.source}. {fact.text}"
