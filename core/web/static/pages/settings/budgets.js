// Every cap on tokens and cost, in one form.
import { CAPS, savingForm, titledFields } from "../../editing.js";
import { t } from "../../i18n.js";
import { card } from "../../ui.js";

export function budgets(settings) {
  const part = (title, path, kind, keys = CAPS) => titledFields(title, settings, path, kind, keys);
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
