"""One round: from a user's request, through plans and steps, to the post that answers it."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from core.builtin.planner import prompts
from core.builtin.planner.examples import DEFAULT_FOLDER, read_examples
from core.builtin.planner.posts import (
    INTERPRETER,
    PLANNER,
    USER,
    Conversation,
    MalformedError,
    Post,
    parse_reply,
)
from core.builtin.planner.prompts import Messages
from core.builtin.planner.settings import Settings
from core.builtin.planner.step import Step
from core.chat import BatchEvent
from core.llm import BaseTool, LLMRequest, ProviderAPIError
from core.plugin import PluginContext, logger, shorten

FITTING, BRIEFING = "tool_search.fitting", "interpreter.briefing"
BRIEF_CHARS = 300
TALK_TURNS, TALK_CHARS = 3, 1000


class Round:
    def __init__(
        self,
        ctx: PluginContext,
        event: BatchEvent,
        conversation: Conversation,
        tools: list[BaseTool],
        save: Callable[[], Awaitable[None]],
    ) -> None:
        """It goes on from the conversation's last post, and calls `save` after each of its own."""
        self._ctx, self._event, self._tools, self._save = ctx, event, tools, save
        self._conversation = conversation
        self._posts = conversation.rounds[-1]
        self._settings: Settings = ctx.settings_for(event.session)
        self._examples: Messages = []
        self._talk = ""

    async def run(self) -> Post:
        """Raises ProviderAPIError."""
        self._ctx.chats.progress(self._event.session, self._ctx.text("planning"))
        await self._bound_history()
        self._examples, self._talk = await self._read_examples(), await self._recent_talk()
        while (last := self._posts[-1]).send_to != USER:
            try:
                post = await (self._carry_out() if last.send_to == INTERPRETER else self._plan())
            except ProviderAPIError as error:
                if error.kind != "too_long" or len(self._conversation.rounds) == 1:
                    raise
                del self._conversation.rounds[: len(self._conversation.rounds) // 2]
                continue
            if post.send_from == PLANNER:
                self._show(post)
            self._posts.append(post)
            await self._save()
        return last

    async def _plan(self) -> Post:
        settings, last = self._settings, self._posts[-1]
        if settings.skip_planning and last.send_from == USER:
            return prompts.fixed_plan(last.message)
        is_last = len(self._steps()) >= settings.max_steps
        opening = "The examples end here. This is the real conversation." if self._examples else ""
        messages = [
            {"role": "system", "content": prompts.PLANNING.format(abilities=await self._abilities())},
            *self._examples,
            *prompts.planner_view(self._all_posts(), _paragraphs(opening, self._background())),
        ]
        if is_last:
            messages[-1]["content"] += f"\n\n{prompts.LAST_STEP}"
        if (post := await self._ask_until_valid(messages)) is None:
            return self._give_up(self._ctx.text("malformed"))
        if is_last and post.send_to != USER:
            return self._give_up(self._ctx.text("step_limit", steps=settings.max_steps))
        return post

    async def _ask_until_valid(self, messages: Messages) -> Post | None:
        for _ in range(self._settings.max_repairs + 1):
            text = (await self._ctx.ask_model(self._event, LLMRequest(messages))).text_response
            try:
                return parse_reply(text)
            except MalformedError as problem:
                logger.info("the planner's reply cannot be used: %s", problem)
                messages = [
                    *messages,
                    {"role": "assistant", "content": text.strip() or "(nothing)"},
                    {"role": "user", "content": prompts.REPAIR.format(problem=problem)},
                ]
        return None

    async def _carry_out(self) -> Post:
        settings = self._settings
        system = (
            prompts.CALLING if settings.plugin_only else _paragraphs(prompts.CODING, await self._briefing())
        )
        messages = prompts.interpreter_view(self._all_posts(), self._background())
        step = Step(self._ctx, self._event, await self._tools_for_step(), settings.max_retry_count)
        report = await step.run([{"role": "system", "content": system}, *messages])
        return Post(send_from=INTERPRETER, send_to=PLANNER, message=report)

    async def _tools_for_step(self) -> list[BaseTool]:
        """Providers refuse a request with hundreds."""
        plugins, instruction = self._ctx.plugins, self._posts[-1].message
        if not plugins.offers(FITTING):
            return self._tools
        return list(await plugins.call(FITTING, self._event.session, self._tools, instruction))

    def _give_up(self, text: str) -> Post:
        return Post(send_from=PLANNER, send_to=USER, message=text, stop="TaskFailure")

    def _show(self, post: Post) -> None:
        """A chat platform gets the plan when it is new, and else the step."""
        if not post.plan:
            return
        parts = [f"[{name}]\n{getattr(post, name)}" for name in ("init_plan", "plan", "current_plan_step")]
        brief, steps = "", self._steps()
        if post.send_to == INTERPRETER:
            parts.append(f"[to {INTERPRETER}]\n{post.message}")
            if steps and steps[-1].plan == post.plan:
                brief = self._ctx.text("step", step=shorten(post.current_plan_step, BRIEF_CHARS))
            elif steps or not self._settings.skip_planning:
                brief = self._ctx.text("plan", plan=shorten(post.plan, 3 * BRIEF_CHARS))
            else:
                brief = self._ctx.text("working")
        self._ctx.chats.progress(self._event.session, "\n".join(parts), brief)

    def _steps(self) -> list[Post]:
        return [post for post in self._posts if post.send_to == INTERPRETER]

    def _all_posts(self) -> list[Post]:
        return [post for posts in self._conversation.rounds for post in posts]

    def _background(self) -> str:
        summary = self._conversation.summary
        return _paragraphs(summary and f"A summary of earlier work:\n{summary}", self._talk)

    async def _abilities(self) -> str:
        if self._settings.plugin_only:
            return "\n".join([prompts.CAN_CALL, *(f"- {t.name}: {t.description}" for t in self._tools)])
        return _paragraphs(prompts.CAN_CODE, await self._briefing())

    async def _briefing(self) -> str:
        """A dropped-in plugin may offer run_python, and have nothing to add."""
        plugins = self._ctx.plugins
        return str(await plugins.call(BRIEFING, self._event)) if plugins.offers(BRIEFING) else ""

    async def _read_examples(self) -> Messages:
        folder = self._ctx.home / (self._settings.example_base_path or DEFAULT_FOLDER)
        examples = await asyncio.to_thread(read_examples, folder)
        return [message for posts in examples for message in prompts.planner_view(posts, "An example:")]

    async def _recent_talk(self) -> str:
        """What was said in the chat's ordinary turns since the last plan, which "plot that" may mean."""
        answers = {post.message.strip() for post in self._all_posts() if post.send_to == USER}
        turns = min(TALK_TURNS, self._ctx.chat_settings(self._event.session).history_turns)
        lines: list[str] = []
        for turn in await self._ctx.history.read(self._event.sid, turns):
            said = [each for each in turn if each["role"] != "tool" and isinstance(each.get("content"), str)]
            lines += [f"{each['role']}: {shorten(each['content'], TALK_CHARS)}" for each in said]
            if said and said[-1]["content"] in answers:
                lines = []
        return "\n".join(["Said in the chat before the latest request:", *lines]) if lines else ""

    async def _bound_history(self) -> None:
        rounds, settings = self._conversation.rounds, self._settings
        most = settings.rounds_to_compress + settings.rounds_to_retain
        if settings.prompt_compression and len(rounds) >= most:
            with suppress(ProviderAPIError):  # The old summary and the whole rounds will do.
                await self._compress(len(rounds) - settings.rounds_to_retain)
        kept = self._ctx.chat_settings(self._event.session).history_turns
        # At least one earlier round, which may hold the question that this one answers.
        del rounds[: -max(kept, most if settings.prompt_compression else 1) - 1]

    async def _compress(self, count: int) -> None:
        conversation = self._conversation
        posts = [post for posts in conversation.rounds[:count] for post in posts]
        told = [f"{post.send_from} to {post.send_to}: {post.message}" for post in posts]
        messages = [
            {"role": "system", "content": prompts.SUMMARISING},
            {"role": "user", "content": _paragraphs(self._background(), *told)},
        ]
        if summary := (await self._ctx.ask_model(self._event, LLMRequest(messages))).text_response.strip():
            conversation.summary = summary
            del conversation.rounds[:count]


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
