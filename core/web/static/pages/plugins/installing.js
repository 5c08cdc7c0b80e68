// Installing a plugin, updating it, rolling it back and removing it.
import { api } from "../../api.js";
import { h } from "../../dom.js";
import { asZip, filePicker } from "../../files.js";
import { askFirst, confirmRemoval, dialog, inlineForm } from "../../forms.js";
import { t } from "../../i18n.js";
import { href, refresh } from "../../navigation.js";
import { busy, button, card, report } from "../../ui.js";

/** Returns the ids of what was installed. */
export async function installPlugin(values, body) {
  const { ids, warnings } = await api("POST /api/plugins", values, body);
  report(warnings, t("Installed {name}.", { name: ids.join(", ") }), t("Its files are installed, but:"));
  return ids;
}

export function installer() {
  const install = (values, body) => installPlugin(values, body).then(refresh);
  const installZips = (zips) =>
    busy(choose, async () => {
      for (const zip of zips) await install({ file: zip.name }, asZip(zip));
    });
  const picker = filePicker(installZips, { accept: ".zip" });
  const choose = h("button", { type: "button", onclick: () => picker.click() }, t("Choose a zip"));
  const source = h("input", {
    required: true,
    placeholder: t("A git URL, or drop a zip on this page"),
    "aria-label": t("Git URL"),
  });
  const asking = inlineForm(
    [source, picker],
    t("Install"),
    () => install({}, { source: source.value }),
    choose,
  );
  return { node: card(null, asking), installZips };
}

export function fileButtons({ plugin_id: id, display_name: name, format, can_roll_back }) {
  const replace = async (route, success, { source, body } = {}) => {
    const { warnings } = await api(route, { id, source }, body);
    report(warnings, success, t("Its files are installed, but:"));
    refresh();
  };
  const update = () => {
    const [address, zip] = [h("input"), h("input", { type: "file", accept: ".zip" })];
    const content = [
      h("p.muted", t("Leave both empty to update it from where it came.")),
      h("label.field", t("Git URL"), address),
      h("label.field", t("Or a zip"), zip),
    ];
    dialog(t("Update {name}?", { name }), content, t("Update"), () =>
      replace("POST /api/plugins/{id}/update", t("Updated {name}.", { name: id }), {
        source: address.value.trim(),
        body: zip.files[0] && asZip(zip.files[0]),
      }),
    );
  };
  const rollBack = () =>
    askFirst(
      t("Roll {name} back?", { name }),
      t("The version that was last replaced comes back. Settings and data stay as they are now."),
      t("Roll back"),
      () => replace("POST /api/plugins/{id}/rollback", t("Rolled {name} back.", { name: id })),
    );
  const remove = async () => {
    const { table, ids } = await api("GET /api/plugins/{id}/removal", { id });
    const together = ids.length > 1;
    const consequence = table
      ? t("Its table is taken out of config.toml, with all of its settings.")
      : together
        ? t(
            "They share one folder, which is deleted. Their settings and data stay. To stop just one, switch it off.",
          )
        : t("Its files are deleted. Its settings and its data stay.");
    confirmRemoval(together ? ids.join(", ") : name, consequence, async () => {
      await api("DELETE /api/plugins/{id}", { id, together });
      location.hash = href("plugins");
    });
  };
  return [
    format !== "mcp" && button(t("Update"), update),
    can_roll_back && button(t("Roll back"), rollBack),
    button(t("Remove"), remove, "danger"),
  ];
}
