"""The classes of AstrBot's other platforms. Plugins test for them before they use a platform's own client.

Roost gives no such client, so nothing is an instance of one.
"""

PLATFORMS = {
    "dingtalk.dingtalk_adapter": "DingtalkPlatformAdapter",
    "dingtalk.dingtalk_event": "DingtalkMessageEvent",
    "discord.discord_platform_adapter": "DiscordPlatformAdapter",
    "discord.discord_platform_event": "DiscordPlatformEvent",
    "lark.lark_adapter": "LarkPlatformAdapter",
    "lark.lark_event": "LarkMessageEvent",
    "qqofficial.qqofficial_message_event": "QQOfficialMessageEvent",
    "qqofficial.qqofficial_platform_adapter": "QQOfficialPlatformAdapter",
    "slack.slack_adapter": "SlackAdapter",
    "slack.slack_event": "SlackMessageEvent",
    "telegram.tg_adapter": "TelegramPlatformAdapter",
    "telegram.tg_event": "TelegramPlatformEvent",
    "webchat.webchat_adapter": "WebChatAdapter",
    "webchat.webchat_event": "WebChatMessageEvent",
    "wecom.wecom_adapter": "WecomPlatformAdapter",
    "wecom.wecom_event": "WecomPlatformEvent",
}
"""By their module below `astrbot.core.platform.sources`."""

globals().update({name: type(name, (), {}) for name in PLATFORMS.values()})
__all__ = [*PLATFORMS.values()]
