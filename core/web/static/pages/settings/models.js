// Model providers, their models, and the order in which those are tried.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import {
  advanced,
  knownFields,
  nameField,
  removeButton,
  save,
  savingForm,
  tableFields,
  valueAt,
} from "../../editing.js";
import { dialog, markChanged } from "../../forms.js";
import { t } from "../../i18n.js";
import { fieldsOf } from "../../schema.js";
import { badge, button, card, empty, listCard, note, problem } from "../../ui.js";
import { connectionRow } from "./connection.js";

const BASICS = ["type", "base_url", "api_key"];

const OTHER_WORK = new Map([
  ["fast", t("A cheaper model for the bot's own work, such as summaries.")],
  ["vision", t("Describes pictures for a chat model that cannot see them.")],
  ["embedding", t("Lets searches match by meaning.")],
  ["speech", t("Reads answers aloud.")],
  ["transcription", t("Turns voice messages into text.")],
  ["image", t("Draws pictures.")],
  ["video", t("Makes video clips.")],
]);

export const isDemo = (ref) => /:smollm2-\d+m$/.test(ref);
const listOf = (refs) => [refs ?? []].flat();

export function models(settings) {
  const { providers = {}, models: roles = {}, chats = {} } = settings.tables;
  const uses = [
    ...Object.keys(roles).map((role) => ["models", role]),
    ["chat", "model"],
    ...Object.keys(chats).map((chat) => ["chats", chat, "model"]),
  ];
  const withoutItsModels = (name) =>
    uses.flatMap((path) => {
      const refs = valueAt(settings.tables, path);
      const rest = listOf(refs).filter((ref) => !ref.startsWith(`${name}:`));
      if (rest.length === listOf(refs).length) return [];
      return { path, value: rest.length ? rest : null };
    });
  const one = ([name, { type = "openai", base_url }]) =>
    connectionRow(
      "POST /api/providers/{name}/check",
      name,
      [type, base_url],
      button(t("Models"), () => chooseModel(name)),
      button(t("Edit"), () => editProvider(settings, name)),
      removeButton(["providers", name], settings, withoutItsModels(name)),
    );
  const none = empty(t("No provider is set up"), t("The bot needs one to answer."));
  const rows = Object.entries(providers).map(one);
  const others = Object.keys(settings.schema.$defs.ModelRoles.properties).filter((key) => key !== "default");
  const formOf = (keys, options) =>
    savingForm(knownFields(settings, ["models"], "ModelRoles", keys, options));
  return [
    listCard(t("Model providers"), t("Add a provider"), () => editProvider(settings), rows, none),
    card(t("Which model answers"), formOf(["default"])),
    card(t("Models for other work"), formOf(others, { hints: OTHER_WORK })),
  ];
}

/** A new provider leads on to the choice of its model. */
export function editProvider(settings, existing) {
  const [known, path] = [settings.schema.$defs.ProviderSettings, ["providers", existing]];
  const schema = {
    properties: { ...known.properties, type: { enum: settings.provider_types, default: "openai" } },
  };
  const others = Object.keys(known.properties).filter((key) => !BASICS.includes(key));
  const [basics, rest] = [BASICS, others].map((keys) =>
    tableFields(settings, path, schema, { root: settings.schema, keys }),
  );
  const naming = !existing && nameField(settings.tables.providers, "main");
  dialog(existing ?? t("Add a provider"), [naming.node, basics.node, advanced(rest)], t("Save"), () => {
    const name = existing ?? naming.read();
    const changes = [basics, rest].flatMap((part) => part.changes(["providers", name]));
    if (existing) return save(changes, settings);
    const type = { path: ["providers", name, "type"], value: "openai" }; // Unless another was chosen.
    return save([type, ...changes], settings, () => chooseModel(name));
  });
}

async function chooseModel(provider) {
  const settings = await api("GET /api/settings");
  const order = listOf(settings.tables.models?.default);
  const uses = [t("Default, tried first"), t("Fail-over, tried last")];
  const properties = {
    model: { type: "string", description: t("Pick one below, or type its name.") },
    use_as: { enum: uses, default: uses[0] },
  };
  const fields = fieldsOf({ properties, required: ["model"] }, {}, { settings: true });
  const [input, list] = [fields.node.querySelector("input"), h("div.offers", note(t("Loading")))];

  const offer = ({ name }) => {
    const place = order.indexOf(`${provider}:${name}`);
    const pick = () => {
      input.value = name;
      markChanged(input);
    };
    const role = place ? t("Fail-over {number}", { number: place }) : t("Default");
    return button([h("span", name), place >= 0 && badge(role, "good")], pick, "quiet");
  };
  const show = (all) => {
    const found = all.filter(({ name }) => name.toLowerCase().includes(input.value.trim().toLowerCase()));
    const none = all.length
      ? t("The provider lists no chat model of this name.")
      : t("It lists no chat models.");
    fill(list, found.length ? found.map(offer) : note(none));
  };
  api("GET /api/providers/{name}/models", { name: provider }).then(
    (listed) => {
      const all = listed.filter((model) => model.is_chat);
      input.addEventListener("input", (event) => event.isTrusted && show(all));
      show(all);
    },
    (error) => fill(list, problem(error.message)),
  );

  const demo = order.some(isDemo) && note(t("A new default takes the place of the demo model."));
  dialog(t("Models of {name}", { name: provider }), [fields.node, list, demo], t("Save"), () => {
    const { model, use_as } = fields.read();
    const ref = `${provider}:${model.trim()}`;
    const rest = order.filter((each) => each !== ref);
    const value = use_as === uses[1] ? [...rest, ref] : [ref, ...rest.filter((each) => !isDemo(each))];
    return save([{ path: ["models", "default"], value }], settings);
  });
}
