// The tools and commands that several plugins offer under one name.
import { api } from "../../api.js";
import { h } from "../../dom.js";
import { t } from "../../i18n.js";
import { href } from "../../navigation.js";
import { card, note, row } from "../../ui.js";

/** Null when there is none. With `only`, those in which that plugin has a part. */
export async function clashes(only) {
  const all = await api("GET /api/clashes");
  const found = all.filter(({ used, hidden }) => !only || [used, ...hidden].includes(only));
  const link = (id) => [" ", h("a", { href: href("plugins", id) }, id)];
  const one = ({ kind, name, used, hidden }) =>
    row(
      [h("code", name), " ", note(kind === "tool" ? t("Tool") : t("Command"))],
      h("div.muted", t("In use:"), link(used), " · ", t("Hidden:"), hidden.map(link)),
    );
  const advice = t("Only one plugin can have a name. To use the hidden one, switch the other plugin off.");
  return found.length ? card(t("Names that clash"), note(advice), h("div.rows", found.map(one))) : null;
}
