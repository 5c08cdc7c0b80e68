// The admins, and the tables [roles.NAME].
import { CAPS, knownFields, nameField, removeButton, save, savingForm } from "../../editing.js";
import { dialog } from "../../forms.js";
import { t } from "../../i18n.js";
import { button, card, empty, listCard, note, row } from "../../ui.js";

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
