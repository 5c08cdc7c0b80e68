// The tables [adapters.NAME], and the strangers who wrote to them.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import { advanced, nameField, removeButton, save, tableFields } from "../../editing.js";
import { moment } from "../../format.js";
import { dialog } from "../../forms.js";
import { t } from "../../i18n.js";
import { refresh } from "../../navigation.js";
import { fieldsOf } from "../../schema.js";
import { button, card, empty, listCard, note, problem, row, rowsOr, toast } from "../../ui.js";
import { connectionRow } from "./connection.js";

const ADAPTER_EXTRAS = [
  "enabled",
  "deny",
  "proxy",
  "send_rate_limit",
  "stream",
  "heartbeat",
  "poll_timeout",
  "ca_file",
  "frame_mb",
  "token_url",
  "upload_url",
];

/** By key, or by TYPE.KEY for one type of adapter. */
const HINTS = new Map([
  ["allow", t("User and group ids, or * for everyone. Admins are always allowed.")],
  ["listen", t("As 127.0.0.1:6199, if the platform connects to the bot.")],
  ["url", t("Where the bot connects to the platform.")],
  ["proxy", t("Such as http://127.0.0.1:7890.")],
  ["send_rate_limit", t("Messages a second. 0 is no limit.")],
  ["stream", t("Show an answer while it is written.")],
  ["dingtalk.client_id", t("From the app's credentials at open-dev.dingtalk.com.")],
  ["dingtalk.buttons", t("The app needs the permissions for cards.")],
  ["feishu.app_id", t("It starts with cli_.")],
  ["feishu.api_url", t("For Lark, https://open.larksuite.com.")],
  ["qq.app_id", t("From q.qq.com. For NapCat and the like, choose the type onebot.")],
  ["qq.markdown", t("Turn it off if QQ refuses it for your bot.")],
  ["qq.buttons", t("Turn it on once QQ has granted them to your bot.")],
  ["satori.url", t("The gateway's address, such as http://127.0.0.1:5140/satori.")],
  ["satori.platform", t("Such as kook, if the gateway is logged in to several.")],
  ["satori.account", t("The bot's user id, if it has several on that platform.")],
  ["satori.edits", t("Whether the platform lets the bot edit its messages.")],
  ["satori.buttons", t("Whether the platform shows buttons.")],
  ["wecom.secret", t("That of the long connection, and not the Token.")],
  ["wecom.bot_name", t("Needed only if it has a space.")],
  ["whatsapp.phone_number_id", t("From the API Setup page. It is not the number itself.")],
  ["whatsapp.verify_token", t("Make one up and keep a copy. Meta asks for it with the webhook's address.")],
]);

export async function platforms(settings) {
  const rows = Object.entries(settings.tables.adapters ?? {}).map(([name, table]) =>
    connectionRow(
      "POST /api/adapters/{name}/check",
      name,
      [table.type, table.enabled === false && t("Off")],
      button(t("Edit"), () => editAdapter(settings, name)),
      removeButton(["adapters", name], settings),
    ),
  );
  const none = empty(t("No platform is set up"), t("Add one so that people can write to the bot."));
  const strangers = (await api("GET /api/strangers")).map(stranger);
  const nobody = empty(t("Nobody is waiting"), t("Those who write without being allowed show up here."));
  return [
    listCard(t("Platforms"), t("Add a platform"), () => editAdapter(settings), rows, none),
    card(t("Strangers who knocked"), rowsOr(strangers, nobody)),
  ];
}

function stranger({ chat, title, is_group, time }) {
  const admit = async () => {
    await api("POST /api/strangers", {}, { chat });
    toast(t("Admitted. Their next message is answered."));
    refresh();
  };
  return row(
    title || chat,
    note(chat, moment(time)),
    button(is_group ? t("Admit the group") : t("Admit"), admit),
  );
}

export async function editAdapter(settings, existing) {
  const [holder, naming] = [h("div.stack"), !existing && nameField(settings.tables.adapters)];
  const hints = { get: (key) => HINTS.get(`${type}.${key}`) ?? HINTS.get(key) };
  let [type, parts] = [settings.tables.adapters?.[existing]?.type, []];

  async function showFields() {
    parts = [];
    fill(holder);
    const asked = type;
    const schema = await api("GET /api/adapter-types/{type}", { type });
    if (asked !== type) return;
    const own = Object.keys(schema.properties).filter(
      (key) => ![...ADAPTER_EXTRAS, "type", "allow"].includes(key),
    );
    parts = [[...own, "allow"], ADAPTER_EXTRAS].map((keys) =>
      tableFields(settings, ["adapters", existing], schema, { keys, hints }),
    );
    fill(holder, parts[0].node, advanced(parts[1]));
  }
  const choice =
    !existing &&
    fieldsOf(
      { properties: { type: { enum: settings.adapter_types } }, required: ["type"] },
      {},
      { settings: true },
    );
  choice.node?.addEventListener("change", () => {
    const before = type;
    type = choice.read().type;
    naming.suggest(type, before);
    if (type) showFields().catch((error) => fill(holder, problem(error.message)));
  });
  if (existing) await showFields();

  dialog(existing ?? t("Add a platform"), [choice.node, naming.node, holder], t("Save"), () => {
    const path = ["adapters", existing ?? naming.read()];
    const changes = parts.flatMap((part) => part.changes(path));
    return save([{ path: [...path, "type"], value: type }, ...changes], settings);
  });
}
