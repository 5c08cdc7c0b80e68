// Searching the plugin indexes. None is fetched until the owner searches.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import { amount } from "../../format.js";
import { dialog, inlineForm } from "../../forms.js";
import { reason, t } from "../../i18n.js";
import { href, recall, remember } from "../../navigation.js";
import { badge, button, card, empty, note, problem, row, rowsOr } from "../../ui.js";
import { installPlugin } from "./installing.js";

export function pluginSearch() {
  const results = h("div.stack");
  const query = h("input", {
    type: "search",
    autofocus: true,
    maxlength: 200,
    value: recall("query"),
    placeholder: t("A name or a few words. Empty lists the most starred."),
    "aria-label": t("Search"),
  });
  async function search() {
    remember("query", query.value);
    const { listings, total, problems } = await api("POST /api/plugin-search", {}, { query: query.value });
    const count = t("The first {count} of {total}.", { count: listings.length, total });
    fill(
      results,
      problems.map((text) => problem(reason(text))),
      rowsOr(listings.map(rowOf), empty(t("Nothing matches"))),
      total > listings.length && note(count),
    );
  }
  if (recall("query") !== undefined) search().catch((error) => fill(results, problem(error.message)));
  return card(
    null,
    inlineForm(query, t("Search"), search),
    note(t("This asks AstrBot's and KiraAI's public indexes, or those under [indexes] in config.toml.")),
    results,
  );
}

function rowOf({ title, author, version, description, stars, index, source, installed }) {
  const origin = () => h("a", { href: source, target: "_blank", rel: "noopener noreferrer" }, source);
  const install = async () => {
    const ids = await installPlugin({}, { source });
    location.hash = ids.length === 1 ? href("plugins", ids[0]) : href("plugins");
  };
  const warning = t(
    "This is a stranger's code, which Roost has not reviewed. It runs with all of the bot's rights, and can read its keys and chats. Read its source first.",
  );
  const ask = () =>
    dialog(t("Install {name}?", { name: title }), [h("p.muted", warning), origin()], t("Install"), install);
  return row(
    [title, " ", note(version, author)],
    [
      description && h("div.muted", description),
      note(index, stars && `★ ${amount(stars)}`),
      h("div.note", origin()),
    ],
    installed ? badge(t("Installed"), "good") : button(t("Install"), ask),
  );
}
