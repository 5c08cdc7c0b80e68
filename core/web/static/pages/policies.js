// The settings of how the bot behaves: personas, roles, budgets and the rest.
import { api } from "../api.js";
import { h } from "../dom.js";
import {
  CAPS,
  knownFields,
  listCard,
  nameField,
  offerReload,
  removeButton,
  save,
  savingForm,
  tableFields,
} from "../editing.js";
import { t } from "../i18n.js";
import { fieldsOf } from "../schema.js";
import { button, card, dialog, empty, note, refresh, removal, row, toast } from "../ui.js";

const LONG = { type: "string", format: "textarea" };

const grouped = (title, fields) => ({
  ...fields,
  node: h("fieldset.group", h("legend", title), fields.node),
});

export async function personas(settings) {
  const all = await api("GET /api/personas");
  const known = settings.schema.$defs.ChatSettings.properties;
  const properties = {
    persona: { ...known.persona, ...LONG },
    prompt: { ...known.prompt, ...LONG, description: t("Instructions that hold under every persona.") },
  };
  const remove = ({ name, revision: base }) =>
    removal(name, t("Its file is deleted."), async () => {
      await api("DELETE /api/personas/{name}", { name, base }).catch(offerReload);
      refresh();
    });
  const one = (each) =>
    row(
      each.name,
      h("div.note.clamped", each.text),
      button(t("Edit"), () => editPersona(all, each)),
      remove(each),
    );
  const none = empty(t("No other personas"), t("A chat switches to one with /persona NAME."));
  return [
    card(t("Default persona"), savingForm(tableFields(settings, ["chat"], { properties }))),
    listCard(t("Other personas"), t("Add a persona"), () => editPersona(all), all.map(one), none),
  ];
}

function editPersona(all, existing) {
  const taken = Object.fromEntries(all.map(({ name }) => [name, true]));
  const naming = !existing && nameField(taken);
  const fields = fieldsOf(
    { properties: { text: LONG }, required: ["text"] },
    { text: existing?.text },
    { settings: true },
  );
  dialog(existing?.name ?? t("Add a persona"), [naming.node, fields.node], t("Save"), async () => {
    const [name, base] = [existing?.name ?? naming.read(), existing?.revision ?? ""];
    await api("PUT /api/personas/{name}", { name }, { ...fields.read(), base }).catch(offerReload);
    toast(t("Saved and applied."));
    refresh();
  });
}

export function roles(settings) {
  const listed = (label, values) => values && `${label}: ${[values].flat().join(", ")}`;
  const one = ([name, { users, allow, deny }]) =>
    row(
      name,
      note(listed(t("Users"), users), listed(t("Allow"), allow), listed(t("Deny"), deny)),
      button(t("Edit"), () => editRole(settings, name)),
      removeButton(["roles", name], settings),
    );
  const none = empty(
    t("No roles"),
    t("Every allowed user may use every tool. A role called everyone applies to all."),
  );
  return [
    card(null, savingForm(knownFields(settings, ["bot"], "BotSettings", ["admins"]))),
    listCard(
      t("Roles"),
      t("Add a role"),
      () => editRole(settings),
      Object.entries(settings.tables.roles ?? {}).map(one),
      none,
    ),
  ];
}

function editRole(settings, existing) {
  const rule = t("As tool:NAME, command:NAME or plugin:ID. * is a wildcard.");
  const hints = new Map([
    ["users", t("Each as adapter:user id.")],
    ["allow", `${t("Opens what is denied, or is for admins. The rest stays open.")} ${rule}`],
    ["deny", rule],
  ]);
  const naming = !existing && nameField(settings.tables.roles);
  const fields = knownFields(
    settings,
    ["roles", existing],
    "Role",
    ["users", "allow", "deny", "chats", ...CAPS],
    { hints },
  );
  dialog(existing ?? t("Add a role"), [naming.node, fields.node], t("Save"), () => {
    const path = ["roles", existing ?? naming.read()];
    const changes = fields.changes(path);
    return save(existing || changes.length ? changes : [{ path, value: {} }], settings);
  });
}

export function budgets(settings) {
  const part = (title, path, kind, keys = CAPS) => grouped(title, knownFields(settings, path, kind, keys));
  const each = (section) => Object.keys(settings.tables[section] ?? {});
  const parts = [
    part(t("The whole bot"), ["budget"], "Caps"),
    part(t("Each chat"), ["chat"], "ChatSettings"),
    ...each("roles").map((name) =>
      part(t("Each user with the role {name}", { name }), ["roles", name], "Role"),
    ),
    ...each("providers").map((name) =>
      part(t("Each model of {name}", { name }), ["providers", name], "ProviderSettings", [
        ...CAPS,
        "input_price",
        "output_price",
      ]),
    ),
  ];
  return card(null, savingForm(...parts));
}

export function general(settings) {
  const chat = ["debounce", "history_turns", "max_steps", "user_rate_limit", "command_prefix", "wake_words"];
  const part = (title, ...table) => grouped(title, knownFields(settings, ...table));
  const parts = [
    part(t("The bot"), ["bot"], "BotSettings", ["language", "timezone"]),
    part(t("Chats"), ["chat"], "ChatSettings", chat),
    part(t("Days to keep (0 is for ever)"), ["retention"], "Retention"),
    part(t("Logs"), ["log"], "LogSettings"),
  ];
  return card(null, savingForm(...parts));
}
