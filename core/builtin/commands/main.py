import asyncio
from unicodedata import normalize

from core.chat import MessageEvent
from core.plugin import BasePlugin, register


class Commands(BasePlugin):
    texts = {
        "reset": {"en": "I have forgotten this chat so far.", "zh": "已清空本会话的记忆。"},
        "stopped": {"en": "Stopped.", "zh": "已停止。"},
        "nothing_to_stop": {"en": "There is nothing to stop.", "zh": "当前没有正在进行的回复。"},
        "ids": {"en": "You: {user}\nThis chat: {chat}", "zh": "你：{user}\n本会话：{chat}"},
        "unknown": {"en": "There is no command {name}.", "zh": "没有 {name} 这个命令。"},
        "loading": {"en": "loading", "zh": "加载中"},
        "running": {"en": "running", "zh": "运行中"},
        "failed": {"en": "failed", "zh": "加载失败"},
        "disabled": {"en": "disabled", "zh": "已停用"},
    }

    @register.command(
        help={"en": "List the commands, or explain one.", "zh": "列出命令，或查看某个命令的说明。"}
    )
    async def help(self, event: MessageEvent, command: str = "") -> str:
        prefix = self.ctx.chat_settings(event.session).command_prefix
        name = " ".join(normalize("NFKC", command).removeprefix(prefix).lower().split())
        lines = [
            info.describe(prefix)
            for info in self.ctx.plugins.commands(event)
            if not name or any(f"{each} ".startswith(f"{name} ") for each in (info.name, *info.aliases))
        ]
        return "\n".join(lines) or self.ctx.text("unknown", name=prefix + name[:40])

    @register.command(help={"en": "Forget this chat so far.", "zh": "清空本会话的记忆。"}, admin="in groups")
    async def reset(self, event: MessageEvent) -> str:
        await asyncio.shield(self.ctx.chats.reset(event.session.sid))  # /stop must not leave it half done.
        return self.ctx.text("reset")

    @register.command(help={"en": "Stop the answer that is being written.", "zh": "停止正在生成的回复。"})
    async def stop(self, event: MessageEvent) -> str:
        stops_all = self.ctx.is_admin(event) or not event.session.is_group
        stopped = await self.ctx.chats.stop(
            event.session.sid, None if stops_all else event.message.sender.user_id
        )
        return self.ctx.text("stopped" if stopped else "nothing_to_stop")

    @register.command(name="id", help={"en": "Show your id and this chat's.", "zh": "显示你和本会话的 ID。"})
    async def ids(self, event: MessageEvent) -> str:
        user = f"{event.session.adapter_name}:{event.message.sender.user_id}"
        return self.ctx.text("ids", user=user, chat=event.session.sid)

    @register.command(help={"en": "List the plugins.", "zh": "列出插件。"})
    async def plugins(self, event: MessageEvent) -> str:
        lines = []
        for info in self.ctx.plugins.infos():
            line = f"{f'{info.plugin_id} {info.version}'.strip()}: {self.ctx.text(info.state)}"
            # An error holds paths of the bot's machine.
            detail = (info.error or info.progress) if self.ctx.is_admin(event) else ""
            lines.append(f"{line} ({detail})" if detail else line)
        return "\n".join(lines)
