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
import { hintFor, titleOfType } from "./platform-texts.js";

const ADVANCED = [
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

export async function platforms(settings) {
  const rows = Object.entries(settings.tables.adapters ?? {}).map(([name, table]) =>
    connectionRow(
      "POST /api/adapters/{name}/check",
      name,
      [titleOfType(table.type), table.enabled === false && t("Off")],
      button(t("Edit"), () => editPlatform(settings, name)),
      removeButton(["adapters", name], settings),
    ),
  );
  const none = empty(t("No platform is set up"), t("Add one so that people can write to the bot."));
  const strangers = (await api("GET /api/strangers")).map(stranger);
  const nobody = empty(t("Nobody is waiting"), t("Those who write without being allowed show up here."));
  return [
    listCard(t("Platforms"), t("Add a platform"), () => editPlatform(settings), rows, none),
    card(t("Strangers who wrote"), rowsOr(strangers, nobody)),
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

export async function editPlatform(settings, existing) {
  const [holder, naming] = [h("div.stack"), !existing && nameField(settings.tables.adapters)];
  const hints = { get: (key) => hintFor(type, key) };
  let [type, parts] = [settings.tables.adapters?.[existing]?.type, []];

  async function showFields() {
    parts = [];
    fill(holder);
    const asked = type;
    const schema = await api("GET /api/adapter-types/{type}", { type });
    if (asked !== type) return;
    const own = Object.keys(schema.properties).filter((key) => ![...ADVANCED, "type", "allow"].includes(key));
    parts = [[...own, "allow"], ADVANCED].map((keys) =>
      tableFields(settings, ["adapters", existing], schema, { keys, hints }),
    );
    fill(holder, parts[0].node, advanced(parts[1]));
  }
  const choice =
    !existing &&
    fieldsOf(
      { properties: { type: { enum: settings.adapter_types } }, required: ["type"] },
      {},
      { settings: true, titleOf: titleOfType },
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
