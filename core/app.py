"""The one place where the parts are wired together, started and stopped."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from core.adapter import Adapter
from core.agent import Agent
from core.agent.budgets import Budgets
from core.agent.prompts import Prompts
from core.agent.replies import Replies
from core.base.clock import Clock
from core.base.errors import RoostError, describe
from core.base.logs import log
from core.base.owner import current_host
from core.base.secrets import Secrets
from core.bus import Bus
from core.config import Config, load_config
from core.config.live import LiveConfig
from core.host import Host
from core.host.actions import Actions
from core.host.chats import Chats
from core.host.cli_sends import deliver_cli_sends
from core.host.history import History
from core.host.moves import ChatMoves
from core.host.personas import Personas
from core.host.platforms import PlatformManager
from core.host.plugins import Plugins
from core.host.questions import Questions
from core.host.settings import Rescans, Settings
from core.loader import Loader
from core.loader.adapter_types import AdapterTypes
from core.loader.config_file import ConfigFile
from core.loader.secrecy import host_settings
from core.loader.watching import watch
from core.pipeline.batching import TurnQueue
from core.pipeline.chat import Chat
from core.pipeline.chats import ActiveChats
from core.pipeline.commands import Commands
from core.pipeline.delivery import Delivery
from core.pipeline.events import Events
from core.pipeline.intake import Intake
from core.pipeline.membership import Membership
from core.pipeline.policy import TurnPolicy
from core.pipeline.recovery import Recovery
from core.pipeline.routing import Router
from core.pipeline.turn import Turn
from core.pipeline.work_queue import STAGES
from core.platforms import Platform, Platforms
from core.platforms.attachments import Attachments
from core.platforms.peers import Peers
from core.platforms.platform import Receiver
from core.provider.catalog import APIFactory
from core.provider.models import Models
from core.runtime.access import Access
from core.runtime.alerts import Alerts, Cooldown
from core.runtime.claims import Claims
from core.runtime.guard import Guard
from core.runtime.lifecycle import Lifecycle
from core.runtime.metrics import Metrics
from core.runtime.registry import Registry
from core.runtime.routes import Routes
from core.runtime.scope import give_tasks_owners
from core.runtime.tasks import Tasks, cancel
from core.runtime.trace import note_model_call
from core.runtime.watchdog import Watchdog
from core.store import Store, StoreError
from core.tools import Toolbox
from core.tools.approvals import Approvals
from core.web import WebServer

if TYPE_CHECKING:
    from core.cluster.member import Member
    from core.host.installing import Installer

EXPIRE_CHATS_SECONDS = 60
EXPIRE_DATA_SECONDS = 3600


class Bot:
    """`async with Bot(home) as bot: await bot.wait()`. Making and entering it raise RoostError."""

    def __init__(
        self,
        home: Path,
        *,
        config: Config | None = None,
        secrets: Secrets | None = None,
        clock: Clock | None = None,
        random: Random | None = None,
        adapter_types: Mapping[str, type[Adapter]] | None = None,
        model_apis: Mapping[str, APIFactory] | None = None,
    ) -> None:
        """A `config` takes the place of the home's config.toml, which is then not watched."""
        home, secrets, clock = home.resolve(), secrets or Secrets(), clock or Clock()
        self._config_file = None if config else ConfigFile(home)
        self._exit = AsyncExitStack()
        current = LiveConfig(config or load_config(home))
        live = current.get
        secrets.learn(host_settings(live()))

        tasks, lifecycle, metrics, registry, routes = Tasks(), Lifecycle(), Metrics(), Registry(), Routes()
        self._alerts = alerts = Alerts(live, clock, secrets)
        store = Store(home, clock, self._store_failed, live().store.url)
        access = Access(live, secrets, store.ledger.audit)
        guard = Guard(live, registry, secrets, alerts)
        bus = Bus(registry, guard, access)
        self._watchdog = Watchdog(guard)
        peers = Peers()
        if store.cluster:
            from core import cluster

            peers = leases = cluster.Leases(store, store.cluster, live().cluster.timeout)
        platforms = Platforms(peers)
        media = Attachments(home, live, secrets, store.media, platforms)

        usage = Budgets(live, clock, access, store.ledger, alerts, peers.tell)
        models = Models(
            live(), home, model_apis, clock, [metrics.count_call, usage.count, note_model_call], [usage.admit]
        )
        tools = Toolbox(live, registry, guard, bus, access, Approvals(live, clock, access, alerts), media)
        agent = Agent(live, secrets, bus, models, tools)
        replies = Replies(home, registry, guard, bus, store)
        prompts = Prompts(live, clock, store.turns, registry, bus, tools, agent, replies)

        backlog = dict.fromkeys(STAGES, 0)
        self._policy = policy = TurnPolicy(live, clock, access, platforms)
        delivery = Delivery(live, clock, secrets, alerts, metrics, store, bus, platforms, media)
        new_turn = partial(
            Turn, live, secrets, lifecycle, alerts, metrics, store, bus, media, prompts, agent, replies
        )
        new_queue = partial(TurnQueue, live, clock, store, backlog)
        new_chat = partial(Chat, tasks, lifecycle, platforms, policy, delivery, backlog, new_turn)
        self._chats = chats = ActiveChats(live, tasks, lifecycle, alerts, platforms, new_queue, new_chat)
        commands = Commands(live, registry, guard, bus, access, delivery)
        membership = Membership(live, clock, tasks, platforms)
        router = Router(
            lifecycle, store, bus, policy, chats, Events(store, bus, chats), commands, membership, peers
        )
        claims, rescans = Claims(home, live, lambda name: name in access.trusted_adapters, clock), Rescans()
        intake = Intake(
            live,
            peers,
            Cooldown(clock),
            metrics,
            store,
            media,
            backlog,
            chats,
            router,
            claims,
            rescans.request,
            membership,
        )
        self._recovery = recovery = Recovery(lifecycle, alerts, store, platforms, chats, router)

        receiver: Receiver = intake
        if store.cluster:
            receiver = unsaved = cluster.Unsaved(live, peers, intake)

        types = AdapterTypes(home, adapter_types or {})
        writing_config = asyncio.Lock()
        moves = ChatMoves(home, tasks, alerts, store, bus, chats, rescans, writing_config)
        new_platform = partial(
            Platform,
            home,
            live,
            secrets,
            access,
            alerts,
            registry,
            store,
            receiver,
            moves.move,
            peers,
            lifecycle,
        )
        manager = PlatformManager(tasks, lifecycle, access, routes, types, recovery, new_platform, platforms)
        plugins = Plugins(live, registry, guard, bus, access, partial(_installer, home))
        chats_api = Chats(
            home, clock, alerts, access, store, bus, platforms, delivery, backlog, chats, intake
        )
        actions = Actions(secrets, access, store, platforms, delivery, chats, plugins)
        self.host = host = Host(
            home=home,
            clock=clock,
            random=random or Random(),
            secrets=secrets,
            tasks=tasks,
            lifecycle=lifecycle,
            metrics=metrics,
            access=access,
            claims=claims,
            store=store,
            media=media,
            models=models,
            usage=usage,
            tools=tools,
            agent=agent,
            chats=chats_api,
            history=History(store, clock, live, registry),
            actions=actions,
            questions=Questions(clock, lifecycle, chats, commands, chats_api, actions),
            platforms=manager,
            peers=peers,
            plugins=plugins,
            personas=Personas(home),
            settings=Settings(home, lifecycle, models, manager, plugins, rescans, current, writing_config),
        )
        tasks.context.run(current_host.set, host)
        self.loader = Loader(host, self._watchdog)
        self.web = cluster.SharedServer(host, routes, leases) if store.cluster else WebServer(host, routes)
        self._member: Member | None = None
        if store.cluster:
            identity = cluster.Identity(host, leases, self.loader, self.web)
            self._member = cluster.Member(host, leases, identity, unsaved, chats, recovery)

    async def __aenter__(self) -> Bot:
        try:
            await self._start()
        except BaseException:
            await self._exit.aclose()
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        self.stop()
        await self._exit.aclose()
        if self.host.store.is_damaged:
            raise StoreError(self.host.store.problem)

    @asynccontextmanager
    async def plugins_only(self) -> AsyncIterator[Bot]:
        """Run the plugins with no adapter, web server or job, beside any bot that runs in this home."""
        async with self._exit:
            await self._start_basics(guest=True)
            self._exit.push_async_callback(self.loader.stop)
            await self.loader.start()
            yield self

    def stop(self) -> None:
        """Make `wait` return."""
        self.host.lifecycle.stop_requested.set()

    async def wait(self) -> None:
        """Until `stop` is called, or every adapter has ended."""
        ended = self.host.tasks.spawn(self.host.platforms.all_ended())
        ended.add_done_callback(lambda _: self.stop())
        await self.host.lifecycle.stop_requested.wait()

    async def _start(self) -> None:
        """What is pushed on the exit stack is undone in reverse."""
        stack, host, spawn = self._exit, self.host, self.host.tasks.spawn
        plans = await host.platforms.plan(host.config)
        stack.enter_context(host.store.lock())
        await self._start_basics()
        host.models.start()
        stack.push_async_callback(self.web.stop)
        if self._member:
            stack.push_async_callback(self._member.leave)
        else:
            stack.callback(host.store.inbox.forgive_attempts)
        stack.push_async_callback(host.platforms.close)
        stack.push_async_callback(self._chats.close)
        await host.platforms.apply(plans)
        spawn(self._alerts.added.follow(self._chats.post_alerts))
        spawn(host.plugins.registry.changes.follow(host.platforms.update_menus))
        spawn(host.plugins.registry.changes.follow(self.web.plugin_routes.sync))
        stack.push_async_callback(self.loader.stop)
        stack.push_async_callback(self._chats.drain)
        await self.loader.start()
        await spawn(self.web.apply(host.config.web))
        host.lifecycle.ready.set()
        if self._member:
            await self._member.start()
        host.platforms.connect()
        watching = watch(host.home, self.loader.folder, host.settings.rescans, self._apply_files)
        background = [spawn(watching), spawn(self._expire()), spawn(self.loader.prune_environments())]
        stack.push_async_callback(cancel, *background)
        if not plans:
            log.warning("no adapter is configured, so no message can come in. Add one in the dashboard.")

    async def _start_basics(self, *, guest: bool = False) -> None:
        host = self.host
        await self._exit.enter_async_context(host.store.open(guest=guest))
        await host.usage.follow(host.config)
        host.tasks.start()
        give_tasks_owners(host.tasks.loop)
        self._exit.push_async_callback(host.tasks.close)
        host.tasks.spawn(self._watchdog.run())
        self._exit.push_async_callback(host.models.close)

    async def _apply_files(self, wait_for_saves: bool) -> bool:
        """Apply what has changed in the home's files. True means: look again soon.

        Unless `wait_for_saves`, a missing file counts at once as removed, and not as one that is being saved.
        """
        if self._member:
            self._member.collect_soon()
        else:
            await self._recovery.take_retries()
            await deliver_cli_sends(self.host.store, self.host.chats)
        file = self._config_file
        try:
            if file and (config := await file.edited(wait_for_saves=wait_for_saves)):
                await self._reconfigure(config)
        except RoostError as error:
            log.error("the edited configuration is not applied; the old one stays", error=str(error))
            self._alerts.say("alert_config", error=error)
        return await self.loader.rescan(wait_for_saves=wait_for_saves) or bool(file and file.is_being_saved)

    async def _reconfigure(self, config: Config) -> None:
        host = self.host
        host.secrets.learn(host_settings(config))
        if config.store.url != host.config.store.url:
            log.warning("a change of url under [store] takes effect at the next start")
        plans = await host.platforms.plan(config)
        await host.models.reconfigure(config)
        await host.usage.follow(config)
        host.settings.config.replace(config)
        host.tasks.spawn(host.plugins.bus.emit("config_reloaded"))
        await host.platforms.apply(plans)
        host.platforms.connect()
        await self.web.apply(config.web)
        log.info("configuration reloaded")
        host.platforms.announce("configuration reloaded")

    async def _expire(self) -> None:
        clock, expired = self.host.clock, None
        while True:
            await clock.sleep(EXPIRE_CHATS_SECONDS if expired is not None else 1)
            try:
                self._policy.throttle.forget_old()
                for chat in self._chats.all():
                    chat.expire()
                if expired is None or clock.monotonic() - expired > EXPIRE_DATA_SECONDS:
                    expired = clock.monotonic()
                    await self.host.store.expire(self.host.config)
            except Exception as error:
                log.error("old data cannot be removed", error=describe(error))

    def _store_failed(self, problem: str) -> None:
        self._alerts.say("alert_store", unsaved=True, error=problem)
        if self.host.store.is_damaged:
            self.stop()


def _installer(home: Path) -> Installer:
    from core.loader import installing  # Most runs install nothing.

    return installing.Installer(home)
