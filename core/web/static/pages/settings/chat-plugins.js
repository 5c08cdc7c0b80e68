// Which plugins work in one chat, and their settings there.
import { api } from "../../api.js";
import { h } from "../../dom.js";
import { save, savingForm, tableFields, valueAt } from "../../editing.js";
import { dialog, toggle } from "../../forms.js";
import { language, t } from "../../i18n.js";
import { href, refresh } from "../../navigation.js";
import { button, card, empty, note, pluginIsOff, row, toast } from "../../ui.js";
import { foldersOf } from "./knowledge.js";

let isUnfolded = false; // Kept here, because each save redraws the page.

export async function pluginsIn(settings, chat, denied) {
  const running = (await api("GET /api/plugins")).filter(({ state }) => state === "running");
  const one = (info) => {
    const hasOwn = valueAt(settings.tables, ["chats", chat, "plugins", info.plugin_id]);
    return row(
      info.display_name,
      hasOwn && note(t("It has settings of its own here.")),
      button(t("Settings"), () => editSettings(settings, chat, info.plugin_id)),
      switchOf(settings, chat, info, !denied.includes(info.plugin_id)),
    );
  };
  const [own, bundled] = [false, true].map((wanted) =>
    running.filter((each) => each.bundled === wanted).map(one),
  );
  return card(
    t("Plugins"),
    own.length > 0 && h("div.rows", own),
    h(
      "details",
      { open: isUnfolded, ontoggle: ({ target }) => (isUnfolded = target.open) },
      h("summary", t("Bundled")),
      note(t("A switch does not stop a bundled plugin from routing or filtering the messages that come in.")),
      h("div.rows", bundled),
    ),
  );
}

/** A chat's allow and deny take the place of those under [chat], so they start as copies of them. */
function switchOf(settings, chat, { plugin_id, display_name }, isOn) {
  const [path, rule] = [["chats", chat], `plugin:${plugin_id}`];
  const general = (key) => [settings.tables.chat?.[key] ?? []].flat();
  const others = (key) =>
    [valueAt(settings.tables, [...path, key]) ?? general(key)].flat().filter((each) => each !== rule);
  const flip = () => {
    const [allow, deny] = [others("allow"), others("deny")];
    if (isOn) deny.push(rule);
    else if (deny.some((each) => /^plugin:.*[*?[]/.test(each))) allow.push(rule);
    const change = ([key, rules]) => ({
      path: [...path, key],
      value: String(rules) === String(general(key)) ? null : rules,
    });
    return save(Object.entries({ allow, deny }).map(change), settings).catch((error) => {
      refresh(); // After a conflict, the next try needs what is saved now.
      throw error;
    });
  };
  return toggle(display_name, isOn, flip);
}

/** A plugin's fields in this chat. Their defaults are what holds there without them. */
function fieldsIn(settings, chat, id, schema) {
  const path = ["chats", chat, "plugins", id];
  // The chat's table takes the place of the one under [chat], so a new one starts as a copy of that.
  const copied = (!valueAt(settings.tables, path) && valueAt(settings.tables, ["chat", "plugins", id])) || {};
  const inherited = { ...valueAt(settings.tables, ["plugins", id, "settings"]), ...copied };
  const properties = Object.fromEntries(
    Object.entries(schema.properties).map(([key, own]) => [
      key,
      { ...own, default: inherited[key] ?? own.default },
    ]),
  );
  const fields = tableFields(settings, path, { ...schema, properties, required: [] }, { hints: null });
  const copies = Object.entries(copied).map(([key, value]) => ({ path: [...path, key], value }));
  return { ...fields, changes: () => [...copies, ...fields.changes()] };
}

async function editSettings(settings, chat, id) {
  const { schema, display_name } = await api("GET /api/plugins/{id}", { id, language });
  if (!Object.keys(schema.properties ?? {}).length) return toast(t("No settings"), "warn");
  const fields = fieldsIn(settings, chat, id, schema);
  const advice = note(t("These hold in this chat alone, if the plugin reads its settings by chat."));
  const path = ["chats", chat, "plugins", id];
  const reset = button(t("Use the general settings"), async () => {
    await save([{ path, value: null }], settings);
    reset.closest("dialog").close();
  });
  const content = [advice, fields.node, valueAt(settings.tables, path) && h("div.actions", reset)];
  dialog(display_name, content, t("Save"), () => save(fields.changes(), settings));
}

export async function knowledgeIn(settings, chat) {
  const files = await api("GET /api/knowledge");
  const title = [h("h2", t("Knowledge")), h("a.button", { href: href("settings", "knowledge") }, t("Files"))];
  if (!files) return card(title, pluginIsOff("knowledge"));
  const description = t("This chat reads these, beside the files for every chat.");
  const folders = {
    title: t("Private folders"),
    description,
    type: "array",
    items: { enum: foldersOf(files) },
  };
  if (!foldersOf(files).length)
    return card(title, empty(t("No private folders"), t("This chat reads the files for every chat.")));
  const fields = fieldsIn(settings, chat, "knowledge", { properties: { private: folders } });
  return card(title, savingForm(fields));
}
