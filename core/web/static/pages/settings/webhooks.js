// The tables [webhooks.NAME].
import { h } from "../../dom.js";
import { nameField, removeButton, save, tableFields } from "../../editing.js";
import { dialog } from "../../forms.js";
import { t } from "../../i18n.js";
import { button, code, empty, listCard, note, row } from "../../ui.js";

export function webhooks(settings) {
  const one = ([name, { chats = [] }]) =>
    row(
      name,
      [h("code", `POST ${new URL(`hooks/${name}`, location)}`), note([chats].flat().join(", "))],
      button(t("Edit"), () => edit(settings, name)),
      removeButton(["webhooks", name], settings),
    );
  const none = empty(t("No webhooks"), t("A webhook lets another service, such as GitHub, post in a chat."));
  const rows = Object.entries(settings.tables.webhooks ?? {}).map(one);
  return listCard(t("Webhooks"), t("Add a webhook"), () => edit(settings), rows, none);
}

function edit(settings, existing) {
  const known = settings.schema.$defs.Webhook;
  const template = { ...known.properties.template, format: "textarea" };
  const hints = new Map([
    ["chats", t("Where it posts.")],
    ["template", t("A Jinja template, which sees the fields of the JSON that is sent.")],
    ["rate_limit", t("Deliveries in a minute; 0 lifts it.")],
  ]);
  const fields = tableFields(
    settings,
    ["webhooks", existing],
    { ...known, properties: { ...known.properties, template } },
    { keys: ["chats", "template", "rate_limit", ...(existing ? ["token"] : [])], hints },
  );
  const naming = !existing && nameField(settings.tables.webhooks);
  const token = Array.from(crypto.getRandomValues(new Uint8Array(20)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
  const advice = t(
    "Copy it now: it is not shown again. Send it as a Bearer token, or give it to GitHub as the secret.",
  );
  const shown = !existing && h("fieldset.field", h("legend", t("Token")), code(token), note(advice));
  dialog(existing ?? t("Add a webhook"), [naming.node, fields.node, shown], t("Save"), () => {
    const path = ["webhooks", existing ?? naming.read()];
    const secret = existing ? [] : [{ path: [...path, "token"], value: token }];
    return save([...secret, ...fields.changes(path)], settings);
  });
}
