// What the form of a platform calls each type, and says about each setting.
import { t } from "../../i18n.js";

const TITLES = new Map([
  ["console", t("The terminal")],
  ["dingtalk", t("DingTalk")],
  ["discord", "Discord"],
  ["feishu", t("Feishu or Lark")],
  ["http", t("An OpenAI-compatible endpoint")],
  ["irc", "IRC"],
  ["matrix", "Matrix"],
  ["onebot", t("OneBot: QQ through NapCat and the like")],
  ["qq", t("QQ's official bots")],
  ["satori", t("Satori: a gateway to KOOK, LINE and more")],
  ["slack", "Slack"],
  ["telegram", "Telegram"],
  ["wecom", t("WeCom")],
  ["whatsapp", "WhatsApp"],
]);

/** By key, or by TYPE.KEY for one type. */
const HINTS = new Map([
  ["allow", t("User and group ids, or * for everyone. Admins are always allowed.")],
  ["deny", t("User and group ids that are ignored, although Allow covers them.")],
  ["proxy", t("Such as http://127.0.0.1:7890.")],
  ["send_rate_limit", t("Messages a second. 0 is no limit.")],
  ["stream", t("Show an answer while it is written.")],
  ["dingtalk.buttons", t("The app needs the permissions for cards.")],
  ["dingtalk.client_id", t("From the app's credentials at open-dev.dingtalk.com.")],
  ["discord.token", t("From the Bot page of the Developer Portal.")],
  ["feishu.api_url", t("For Lark, https://open.larksuite.com.")],
  ["feishu.app_id", t("It starts with cli_.")],
  ["irc.server", t("Such as irc.libera.chat:6697.")],
  ["matrix.access_token", t("Leave it empty if you give a user and a password.")],
  ["matrix.homeserver", t("Such as https://matrix-client.matrix.org.")],
  ["matrix.recovery_key", t("Needed only if another client has set up the account's encryption.")],
  ["matrix.rooms", t("Ids or aliases of rooms to join without an invitation.")],
  ["matrix.user", t("The bot's account, such as @roost:matrix.org.")],
  ["onebot.listen", t("As 127.0.0.1:6199, if the platform connects to the bot.")],
  ["onebot.url", t("As ws://127.0.0.1:3001/, if the bot connects to the platform.")],
  ["qq.app_id", t("From q.qq.com. For NapCat and the like, choose the type OneBot.")],
  ["qq.buttons", t("Turn it on once QQ has granted them to your bot.")],
  ["qq.markdown", t("Turn it off if QQ refuses it for your bot.")],
  ["satori.account", t("The bot's user id, if it has several on that platform.")],
  ["satori.buttons", t("Whether the platform shows buttons.")],
  ["satori.edits", t("Whether the platform lets the bot edit its messages.")],
  ["satori.platform", t("Such as kook, if the gateway is logged in to several.")],
  ["satori.url", t("The gateway's address, such as http://127.0.0.1:5140/satori.")],
  ["slack.admin_token", t("Needed only to delete other people's messages.")],
  ["slack.app_token", t("It starts with xapp-, and is under Basic Information.")],
  ["slack.bot_token", t("It starts with xoxb-, and is under Install App.")],
  ["slack.slash_command", t("As in the app's manifest, with its slash.")],
  ["telegram.token", t("From @BotFather.")],
  ["wecom.bot_name", t("Needed only if it has a space.")],
  ["wecom.secret", t("That of the long connection, and not the Token.")],
  ["whatsapp.app_secret", t("From the app's basic settings.")],
  ["whatsapp.phone_number_id", t("From the API Setup page. It is not the number itself.")],
  ["whatsapp.token", t("A system user's. The one on the API Setup page soon expires.")],
  [
    "whatsapp.verify_token",
    t(
      "Make one up and keep a copy. Meta asks for it with a public address that leads to /whatsapp/NAME on this server.",
    ),
  ],
]);

export const titleOfType = (type) => TITLES.get(type) ?? type;

export const hintFor = (type, key) => HINTS.get(`${type}.${key}`) ?? HINTS.get(key);
