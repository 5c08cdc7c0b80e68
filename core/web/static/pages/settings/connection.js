// The row of a provider or a platform, with a button that tests it.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import { reason, t } from "../../i18n.js";
import { button, note, row } from "../../ui.js";

const toneOf = (result, warnings) =>
  warnings.length ? "bad" : /^(Not tried|It is turned off)/.test(result) ? "warn" : "good";

export function connectionRow(route, name, about, ...buttons) {
  const found = h("div", { "aria-live": "polite" });
  const test = async () => {
    const shown = await api(route, { name }).then(
      ({ result, warnings }) => h(`div.note.plain.${toneOf(result, warnings)}`, reason(result)),
      (error) => h("div.note.bad", error.message),
    );
    fill(found, shown);
  };
  return row(name, [note(...about), found], button(t("Test"), test), buttons);
}
