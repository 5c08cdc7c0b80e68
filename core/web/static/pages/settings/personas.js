// The default persona, and the files in data/personas.
import { api } from "../../api.js";
import { h } from "../../dom.js";
import { nameField, offerReload, savingForm, tableFields } from "../../editing.js";
import { dialog, removal } from "../../forms.js";
import { t } from "../../i18n.js";
import { refresh } from "../../navigation.js";
import { fieldsOf, LONG_TEXT } from "../../schema.js";
import { button, card, empty, listCard, row, toast } from "../../ui.js";

export async function personas(settings) {
  const all = await api("GET /api/personas");
  const known = settings.schema.$defs.ChatSettings.properties;
  const properties = {
    persona: { ...known.persona, ...LONG_TEXT },
    prompt: { ...known.prompt, ...LONG_TEXT },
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
    { properties: { text: LONG_TEXT }, required: ["text"] },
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
