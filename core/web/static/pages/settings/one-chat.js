// One chat's own settings, reminders and remembered facts.
import { api } from "../../api.js";
import { h } from "../../dom.js";
import { CAPS, save, savingForm, tableFields } from "../../editing.js";
import { exact, moment } from "../../format.js";
import { confirmRemoval, labelled, removal } from "../../forms.js";
import { t } from "../../i18n.js";
import { href, refresh } from "../../navigation.js";
import {
  backTo,
  busy,
  button,
  card,
  empty,
  facts,
  heading,
  note,
  pluginIsOff,
  row,
  rowsOr,
  toast,
} from "../../ui.js";
import { knowledgeIn, pluginsIn } from "./chat-plugins.js";

export async function oneChat(chat) {
  const [settings, state, personas] = await Promise.all([
    api("GET /api/settings"),
    api("GET /api/chats/{chat}", { chat }),
    api("GET /api/personas"),
  ]);
  const hasOwn = Object.hasOwn(settings.tables.chats ?? {}, chat);
  const fields = (...keys) =>
    savingForm(tableFields(settings, ["chats", chat], schemaOf(settings), { keys }));
  const used = ({ tokens, cost }) =>
    t("{tokens} tokens, cost {cost}", { tokens: exact(tokens), cost: exact(cost) });
  const reset = () =>
    confirmRemoval(
      t("this chat's own settings"),
      t("Its table is taken out of config.toml, with all of its settings."),
      () => save([{ path: ["chats", chat], value: null }], settings),
    );
  const forgetModel = () => api("DELETE /api/chats/{chat}/model", { chat }).then(refresh);
  return [
    backTo(href("settings", "chats"), t("Chats")),
    heading(
      chat,
      t("What you leave unchanged follows the bot's general settings."),
      h("a.button", { href: href("conversations", "messages", chat) }, t("Messages")),
      hasOwn && button(t("Use the general settings"), reset, "danger"),
    ),
    state.group !== chat &&
      card(
        null,
        note(t("A thread follows its group until you save a setting here. From then on, it does not.")),
        h("a", { href: href("settings", "chats", state.group) }, state.group),
      ),
    card(
      t("Persona"),
      state.persona !== null && personaChoice(chat, state.persona, personas),
      fields("persona", "prompt"),
    ),
    card(
      t("Answering"),
      state.model &&
        row(
          state.model,
          note(t("It was chosen with /model, and is used before all below.")),
          button(t("Undo"), forgetModel),
        ),
      fields("model", "wake_words", "command_prefix", "debounce", "history_turns", "user_rate_limit"),
    ),
    await pluginsIn(settings, chat, state.denied),
    await knowledgeIn(settings, chat),
    card(
      t("Budget"),
      facts([
        [t("Today"), used(state.spent.today)],
        [t("This month"), used(state.spent.month)],
      ]),
      fields(...CAPS),
    ),
    card(t("Reminders"), state.reminders ? remindersIn(chat, state.reminders) : pluginIsOff("reminders")),
    card(t("Remembered facts"), state.memory ? memoryIn(chat, state.memory) : pluginIsOff("memory")),
  ];
}

/** A chat's settings, whose defaults are those under [chat]. */
function schemaOf({ schema, tables }) {
  const properties = structuredClone(schema.$defs.ChatSettings.properties);
  for (const [key, value] of Object.entries(tables.chat ?? {}))
    if (properties[key]) properties[key].default = value;
  properties.persona.format = properties.prompt.format = "textarea";
  properties.model.description = t("As provider:model. Empty is the default model.");
  properties.wake_words.description = t("In a group, a message that holds one of these is answered.");
  // Here an empty cap is the one under [chat].
  properties.daily_tokens.description = properties.monthly_tokens.description = t("0 is no cap.");
  return { properties };
}

function personaChoice(chat, chosen, personas) {
  const choose = async () => {
    await api("PUT /api/chats/{chat}/persona", { chat }, { name: select.value });
    toast(t("Saved and applied."));
  };
  const select = h(
    "select",
    { id: "persona", onchange: () => busy(select, choose).then(refresh) },
    h("option", { value: "default" }, t("The default")),
    personas.map(({ name }) => h("option", { selected: name === chosen }, name)),
  );
  return labelled(
    t("Saved persona"),
    select,
    t("The same as /persona NAME in the chat. It takes the place of the text below."),
  );
}

function remindersIn(chat, reminders) {
  const one = ({ number, text, due, cron, is_task, authors }) =>
    row(
      text,
      note(moment(due), cron, is_task && t("Task"), authors.join(", ")),
      removal(t("this reminder"), text, () =>
        api("DELETE /api/chats/{chat}/reminders/{number}", { chat, number }).then(refresh),
      ),
    );
  return rowsOr(reminders.map(one), empty(t("No reminders")));
}

function memoryIn(chat, { facts: remembered, summary }) {
  const one = ({ number, text, users }) =>
    row(
      text,
      note(users.join(", ")),
      removal(t("this fact"), text, () =>
        api("DELETE /api/chats/{chat}/facts/{number}", { chat, number }).then(refresh),
      ),
    );
  return [
    rowsOr(remembered.map(one), empty(t("No facts"))),
    summary && h("details", h("summary", t("Summary of earlier talk")), h("p.plain", summary)),
  ];
}
