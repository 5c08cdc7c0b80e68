// The list of chats, and one chat's own page.
import { api } from "../api.js";
import { h } from "../dom.js";
import { CAPS, save, savingForm, tableFields } from "../editing.js";
import { exact, moment, t } from "../i18n.js";
import { known, suggest } from "../pickers.js";
import {
  backTo,
  busy,
  button,
  card,
  confirmRemoval,
  empty,
  facts,
  form,
  heading,
  href,
  note,
  paged,
  pluginIsOff,
  refresh,
  removal,
  row,
  toast,
} from "../ui.js";
import { knowledgeIn, pluginsIn } from "./chat-plugins.js";

export async function chats(settings) {
  const own = Object.keys(settings.tables.chats ?? {});
  const one = ({ chat, title }) =>
    row(h("a", { href: href("settings", "chats", chat) }, title || chat), note(title && chat));
  const id = h("input", { required: true, placeholder: "qq:gm:123", "aria-label": t("Chat id") });
  const open = async () => {
    await api("GET /api/chats/{chat}", { chat: id.value.trim() });
    location.hash = href("settings", "chats", id.value.trim());
  };
  const opening = form(suggest(id, [known("chats")]), t("Open"), open);
  opening.classList.add("inline");
  const recent = await paged(
    "chats",
    (page) => api("GET /api/chats", page),
    one,
    empty(t("Nothing has been said yet")),
  );
  return [
    card(null, h("p.muted", t("A chat can have its own persona, model, plugins and budget.")), opening),
    own.length > 0 &&
      card(
        t("With settings of their own"),
        h(
          "div.rows",
          own.map((chat) => one({ chat })),
        ),
      ),
    card(t("Recent chats"), recent),
  ];
}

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
    confirmRemoval(t("this chat's own settings"), t("Its table is taken out of config.toml."), () =>
      save([{ path: ["chats", chat], value: null }], settings),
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
  properties.prompt.description = t("Instructions that hold under every persona.");
  properties.model.description = t("As provider:model. Empty is the default model.");
  properties.wake_words.description = t("In a group, a message that holds one of these is answered.");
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
  return h(
    "div.field",
    h("label", { for: "persona" }, t("Saved persona")),
    select,
    note(t("The same as /persona NAME in the chat. It takes the place of the text below.")),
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
  return reminders.length ? h("div.rows", reminders.map(one)) : empty(t("No reminders"));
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
    remembered.length ? h("div.rows", remembered.map(one)) : empty(t("No facts")),
    summary && h("details", h("summary", t("Summary of earlier talk")), h("p.plain", summary)),
  ];
}
