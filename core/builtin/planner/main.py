"""/plan: which turns the planner takes over, and what it keeps of each chat."""

from __future__ import annotations

import asyncio
from typing import Any

from core.builtin.planner.posts import PLANNER, USER, Conversation, Post
from core.builtin.planner.round import Round
from core.builtin.planner.settings import Settings
from core.builtin.planner.step import PYTHON
from core.builtin.planner.texts import TEXTS
from core.chat import BatchEvent, ChatEvent, Media, Message, MessageChain, MessageEvent
from core.llm import BaseTool, ProviderAPIError
from core.plugin import BasePlugin, Priority, RoostError, logger, on, register

REQUEST = "plan"
"""The key in `message.extra` that sends a message to the planner. It is stored with the message."""
LONGEST_ROUND = 6 * 3600


class Planner(BasePlugin):
    Settings = Settings
    texts = TEXTS

    async def initialize(self) -> None:
        given = self.settings.example_base_path
        if given and not await asyncio.to_thread((self.ctx.home / given).is_dir):
            raise RoostError(f"example_base_path: {self.ctx.home / given} is not a folder.")
        await self.refresh(None)
        self._running: set[str] = set()
        self._deferred: set[str] = set()
        """Chats whose plan waits for the model. Each new attempt is not announced."""

    @on.store_changed
    async def refresh(self, keys: set[str] | None) -> None:
        if keys is None:  # A chat's entries matter only to the process that serves it.
            self._modes: dict[str, bool] = await self.ctx.store.get("modes", {})
            self._questions: dict[str, Any] = await self.ctx.store.get("questions", {})
            """By chat: who has been asked something, and until when their next message is the reply."""

    @register.command(
        admin=True,
        help={
            "en": 'Work on a request step by step, with code. "on" and "off" do so for every message.',
            "zh": "分步骤用代码完成请求。on 和 off 开关本聊天的规划模式。",
        },
    )
    async def plan(self, event: MessageEvent, request: str) -> str | None:
        switch = request.strip().lower()
        if switch != "off" and not self._tools_for(event):
            return self._why_no_tools(event)
        if switch in ("on", "off"):
            self._modes[event.session.sid] = switch == "on"
            await self._save("modes", self._modes, event.session.sid)
            await self._await_reply(event.session.sid, [])
            return self.ctx.text(f"mode_{switch}", prefix=self._prefix(event))
        event.message.extra = {**(event.message.extra or {}), REQUEST: request}
        event.trigger()  # Alone, so that nobody else's message shares its permissions or narrows them.
        return None

    @on.im_message(priority=Priority.LOW)
    async def notice_reply(self, event: MessageEvent) -> None:
        """The reply to a question needs no mention, and /stop withdraws the question."""
        if not self._is_awaited(event):
            return
        command = self.ctx.plugins.command_in(event)
        if command == "stop":
            await self._await_reply(event.session.sid, [])
            await self.ctx.chats.stop(event.session.sid, event.message.sender.user_id)
            event.stop()
            await event.reply(self.ctx.text("withdrawn"))
        elif not (command or event.text.startswith(self._prefix(event))) and event.flush():
            event.message.is_mentioned = True

    @on.im_batch_message(priority=Priority.SYS_LOW, timeout=LONGEST_ROUND)
    async def take_turn(self, event: BatchEvent) -> None:
        if not self._is_for_planner(event):
            return
        self._running.add(event.sid)
        try:
            event.answer(await self._answer(event))
        except ProviderAPIError as error:
            if error.kind == "unavailable":
                self._deferred.add(event.sid)
                event.fail(error)
                return
            logger.error("no model could answer the planner: %s", error)
            is_for_users = error.kind in ("setup", "budget")
            text = str(error) if is_for_users else self.ctx.text("model_failed")
            is_unasked = event.is_group_message() and not any(each.is_mentioned for each in event.messages)
            event.answer("" if is_unasked else text)
        except BaseException:
            # Said after a reload or a fault. /stop and a shutdown cancel the whole turn, and with it this.
            event.answer(self.ctx.text("interrupted"))
            raise
        finally:
            self._running.discard(event.sid)

    @on.chat_reset
    async def forget(self, sid: str) -> None:
        self._running.discard(sid)
        await self._await_reply(sid, [])
        await self.ctx.store.delete(f"chat:{sid}")

    @on.chat_moved
    async def move(self, old: str, new: str) -> None:
        if old in self._modes:
            self._modes[new] = self._modes.pop(old)
            await self._save("modes", self._modes, old, new)
        if conversation := await self.ctx.store.get(f"chat:{old}"):
            await self.ctx.store.set(f"chat:{new}", conversation)
            await self.forget(old)

    @on.user_erased
    async def erase(self, user: str, sids: set[str]) -> None:
        # `sids` goes by the history, which lacks a plan that is still running.
        kept = await self.ctx.store.items("chat:")
        asked_in = {key.removeprefix("chat:") for key, each in kept.items() if user in each.get("users", ())}
        await asyncio.gather(*map(self.forget, sids | asked_in))

    @register.job(every=3600)
    async def expire(self) -> None:
        oldest = self.ctx.clock.now() - self.settings.keep_days * 86400
        for key, kept in (await self.ctx.store.items("chat:")).items():
            if kept["time"] < oldest:
                await self.forget(key.removeprefix("chat:"))

    def _is_for_planner(self, event: BatchEvent) -> bool:
        if not any(REQUEST in (message.extra or {}) for message in event.messages):
            in_mode = self._modes.get(event.sid, self.ctx.settings_for(event.sid).always)
            if not (in_mode or self._is_awaited(event)) or all(each.is_notice for each in event.askers):
                return False
        return any(command.plugin_id == self.ctx.plugin_id for command in self.ctx.plugins.commands(event))

    def _is_awaited(self, event: ChatEvent) -> bool:
        question = self._questions.get(event.session.sid)
        return bool(
            question
            and self.ctx.clock.now() < question["until"]
            and {*event.user_ids} <= {*question["users"]}
        )

    async def _await_reply(self, sid: str, users: list[str]) -> None:
        """With no users, nobody's reply is awaited any more."""
        if users:
            until = self.ctx.clock.now() + self.ctx.settings_for(sid).reply_timeout
            self._questions[sid] = {"users": users, "until": until}
        elif not self._questions.pop(sid, None):
            return
        await self._save("questions", self._questions, sid)

    async def _save(self, key: str, by_chat: dict[str, Any], *sids: str) -> None:
        """Only these chats' entries, since other processes write those of theirs."""
        own = {sid: by_chat[sid] for sid in sids if sid in by_chat}
        await self.ctx.store.update(key, lambda old: {k: old[k] for k in old if k not in sids} | own, {})

    async def _answer(self, event: BatchEvent) -> str:
        if not (tools := self._tools_for(event)):
            return self._why_no_tools(event)
        ctx, key = self.ctx, f"chat:{event.sid}"
        conversation = Conversation.model_validate(await ctx.store.get(key, {}))

        async def save() -> None:
            if event.sid in self._running:  # Else the chat has been reset meanwhile.
                conversation.time = ctx.clock.now()
                await ctx.store.set(key, conversation.model_dump(exclude_defaults=True))

        last = event.askers[-1]
        if conversation.request_id != (request_id := f"{last.timestamp}:{last.message_id}"):
            request = "\n".join(map(_request_in, event.askers))
            conversation.request_id = request_id
            conversation.users = sorted({*conversation.users, *event.user_ids})
            conversation.rounds.append([Post(send_from=USER, send_to=PLANNER, message=request)])
            await save()
        elif conversation.rounds[-1][-1].send_to != USER and event.sid not in self._deferred:
            await event.reply(ctx.text("resumed"))
        self._deferred.discard(event.sid)
        answer = await Round(ctx, event, conversation, tools, save).run()
        await self._await_reply(event.sid, event.user_ids if answer.awaits_reply else [])
        return answer.message

    def _tools_for(self, event: ChatEvent) -> list[BaseTool]:
        offered = self.ctx.tools.offered(event)
        if not self.ctx.settings_for(event.session).plugin_only:
            return [tool for tool in offered if tool.name == PYTHON]
        withheld = {PYTHON, *self._tools_for_code_only()}
        return [tool for tool in offered if tool.name not in withheld]

    def _tools_for_code_only(self) -> list[str]:
        """A TaskWeaver plugin says whether it works without code around it. Other tools all do."""
        infos = self.ctx.plugins.infos()
        return [tool for info in infos if info.metadata.get("plugin_only") is False for tool in info.tools]

    def _why_no_tools(self, event: ChatEvent) -> str:
        return self.ctx.text("no_tools" if self.ctx.settings_for(event.session).plugin_only else "no_python")

    def _prefix(self, event: ChatEvent) -> str:
        return self.ctx.chat_settings(event.session).command_prefix


def _request_in(message: Message) -> str:
    """Without the command's name."""
    if (request := (message.extra or {}).get(REQUEST)) is None:
        return message.message_str or ""
    files = [each for each in message.chain.walk() if isinstance(each, Media)]
    return f"{request} {MessageChain(list(files)).render()}".strip()
