// Forms for the tables of config.toml.
import { api } from "./api.js";
import { h } from "./dom.js";
import { form, removal } from "./forms.js";
import { t } from "./i18n.js";
import { refresh } from "./navigation.js";
import { pickersFor } from "./pickers.js";
import { fieldsOf } from "./schema.js";
import { button, report } from "./ui.js";

const HINTS = new Map([
  ["admins", t("Each as adapter:user id.")],
  ["api_key", t("Kept in .env, and never shown again.")],
  ["base_url", t("Leave it empty for the service's own address.")],
  ["daily_tokens", t("Empty or 0 is no cap.")],
  ["daily_cost", t("Needs prices on the provider.")],
  ["debounce", t("Seconds to wait for more messages.")],
  ["default", t("As provider:model. If one fails, the next is tried.")],
  ["input_price", t("For a million tokens.")],
  ["language", t("Of the bot's own messages in chats.")],
  ["monthly_tokens", t("Empty or 0 is no cap.")],
  ["monthly_cost", t("Needs prices on the provider.")],
  ["output_price", t("For a million tokens.")],
  ["prompt", t("Instructions that hold under every persona.")],
  ["timezone", t("Such as Europe/Oslo. Empty is the machine's.")],
  ["user_rate_limit", t("Turns a minute for one user.")],
]);

export const CAPS = ["daily_tokens", "daily_cost", "monthly_tokens", "monthly_cost"];

export const valueAt = (tables, path) => path.reduce((table, key) => table?.[key], tables);

/** `$${NAME}` in the file stands for the text `${NAME}`. The server escapes it again. */
const asTyped = (table) =>
  JSON.parse(JSON.stringify(table), (_, value) =>
    typeof value === "string" ? value.replace(/\$(\$\{[A-Za-z_]\w*(:-[^}]*)?\})/g, "$1") : value,
  );

/** Fields for the table at `path`. `changes` lists only what was changed, so other edits survive. */
export function tableFields(settings, path, schema, options = {}) {
  const values = asTyped(valueAt(settings.tables, path) ?? {});
  const pickers = pickersFor(settings, path);
  const fields = fieldsOf(schema, values, { settings: true, hints: HINTS, pickers, ...options });
  const changes = (at = path) =>
    Object.entries(fields.read())
      .filter(([key, value]) => value !== values[key])
      .map(([key, value]) => ({ path: [...at, key], value: value ?? null }));
  const id = JSON.stringify([path, options.keys ?? Object.keys(schema.properties ?? {})]);
  return { node: fields.node, changes, settings, id };
}

/** The forms that hold unsaved typing, by their fields. Each is shown again in the place of a fresh one. */
const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

/** Give up the form that holds `control`, and show what is saved. */
function discard(control) {
  for (const [id, draft] of drafts) if (draft.contains(control)) drafts.delete(id);
  control.closest("dialog")?.close();
  refresh();
}

/** Rethrow a failed save. A conflict gets a button that shows what is saved now. */
export function offerReload(error) {
  const reload = button(t("Discard mine and reload"), () => discard(reload));
  if (error.status === 409) error.actions = [reload];
  throw error;
}

/** `settings` is the answer of GET /api/settings that the changes are based on. */
export async function save(changes, settings, onsaved = () => {}) {
  const send = async (strict) => {
    const body = { changes, base: settings?.revisions, literal: true, strict };
    const { warnings } = await api("PATCH /api/settings", {}, body).catch(offerReload);
    report(warnings, t("Saved and applied."), t("Saved, but:"));
    onsaved();
    refresh();
  };
  await send(true).catch((error) => {
    const anyway = button(t("Save anyway"), async () => {
      await send(false);
      anyway.closest("dialog")?.close();
    });
    if (error.status === 422) error.actions = [anyway];
    throw error;
  });
}

/** A form of one or more `tableFields`. What is typed stays until it is saved or discarded. */
export function savingForm(...parts) {
  const id = parts.map((part) => part.id).join();
  if (drafts.has(id)) return drafts.get(id);
  const undo = button(t("Discard changes"), () => discard(undo), "quiet");
  const changes = () => parts.flatMap((part) => part.changes());
  const node = form(
    parts.map((part) => part.node),
    t("Save"),
    () => save(changes(), parts[0].settings, () => drafts.delete(id)),
    undo,
  );
  undo.hidden = true;
  node.addEventListener("input", () => {
    drafts.set(id, node);
    undo.hidden = false;
  });
  return node;
}

/** The field for the name of a new table, which must not be one of `taken`. */
export function nameField(taken = {}, suggested) {
  const schema = { properties: { name: { type: "string" } }, required: ["name"] };
  const { node } = fieldsOf(schema, { name: suggested in taken ? undefined : suggested }, { settings: true });
  const input = node.querySelector("input");
  return {
    node,
    /** Fill in `name`, unless the owner has typed something else than the suggestion `before`. */
    suggest: (name = "", before) => {
      if (["", before].includes(input.value)) input.value = name in taken ? "" : name;
    },
    read: () => {
      const name = input.value.trim();
      if (!name || name.includes(":")) throw new Error(t("A name cannot be empty, or hold a colon."));
      const same = Object.keys(taken).find((each) => each.toLowerCase() === name.toLowerCase());
      if (same) throw new Error(t("There is one called {name} already.", { name: same }));
      return name;
    },
  };
}

/** `tableFields` for a table that the configuration's own schema defines. */
export const knownFields = (settings, path, kind, keys, options) =>
  tableFields(settings, path, settings.schema.$defs[kind], { root: settings.schema, keys, ...options });

/** `knownFields` under a title. */
export function titledFields(title, ...table) {
  const fields = knownFields(...table);
  return { ...fields, node: h("fieldset.group", h("legend", title), fields.node) };
}

export const advanced = (fields) => h("details", h("summary", t("Advanced")), fields.node);

/** A button that removes the table at `path`. `others` are the changes that go with it. */
export const removeButton = (path, settings, others = []) =>
  removal(path.at(-1), t("Its table is taken out of config.toml, with all of its settings."), () =>
    save([...others, { path, value: null }], settings),
  );
