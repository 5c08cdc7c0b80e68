// The list of chats that can be given settings.
import { api } from "../../api.js";
import { h } from "../../dom.js";
import { inlineForm } from "../../forms.js";
import { t } from "../../i18n.js";
import { href } from "../../navigation.js";
import { known, suggest } from "../../pickers.js";
import { card, empty, note, paged, row } from "../../ui.js";

export async function chats(settings) {
  const own = Object.keys(settings.tables.chats ?? {});
  const one = ({ chat, title }) =>
    row(h("a", { href: href("settings", "chats", chat) }, title || chat), note(title && chat));
  const id = h("input", { required: true, placeholder: "qq:gm:123", "aria-label": t("Chat id") });
  const open = async () => {
    await api("GET /api/chats/{chat}", { chat: id.value.trim() });
    location.hash = href("settings", "chats", id.value.trim());
  };
  const opening = inlineForm(suggest(id, [known("chats")]), t("Open"), open);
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
