// The list of plugins.
import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { takesDrops } from "../files.js";
import { duration } from "../format.js";
import { reason, t } from "../i18n.js";
import { href } from "../navigation.js";
import { changeDetector, poll } from "../polling.js";
import { stateBadge } from "../states.js";
import { card, empty, heading, note, row, rowsOr, tabs } from "../ui.js";
import { clashes } from "./plugins/clashes.js";
import { installer } from "./plugins/installing.js";
import { hookOrder, onePlugin, switchOf } from "./plugins/plugin.js";
import { pluginSearch } from "./plugins/search.js";

export default async function plugins([id, view], signal) {
  if (id) return onePlugin(id, view, signal);
  const top = [
    heading(t("Plugins"), t("A plugin is code that runs as the bot does. Install only what you trust.")),
    tabs(view ?? "all", [
      ["all", t("Installed"), href("plugins")],
      ["find", t("Find more"), href("plugins", "", "find")],
      ["hooks", t("Hook order"), href("plugins", "", "hooks")],
    ]),
  ];
  if (view === "find") return [top, pluginSearch()];
  if (view === "hooks") return [top, card(null, hookOrder(await api("GET /api/hooks")))];

  const lists = h("div.stack");
  const hasChanged = changeDetector();
  async function show() {
    const all = await api("GET /api/plugins");
    if (!hasChanged(all)) return;
    const [own, bundled] = [false, true].map((wanted) =>
      all.filter((each) => each.bundled === wanted).map(rowOf),
    );
    const none = empty(
      t("No plugins of your own yet"),
      t("Install one above, or put its folder in data/plugins."),
    );
    fill(
      lists,
      await clashes(),
      card(t("Yours"), rowsOr(own, none)),
      card(t("Bundled"), h("div.rows", bundled)),
    );
  }
  await show();
  poll(show, 2, signal);
  const { node, installZips } = installer();
  return takesDrops(h("div.stack", top, node, lists), installZips);
}

function rowOf(info) {
  const { plugin_id, display_name, version, format, description, error, progress, seconds, state } = info;
  return row(
    [
      h("a", { href: href("plugins", plugin_id) }, display_name),
      " ",
      note(format, version, seconds && duration(seconds * 1000)),
    ],
    [
      description && h("div.note.clamped", t(description)),
      progress && note(progress),
      error && h("div.note.bad.plain", reason(error)),
    ],
    stateBadge(state),
    switchOf(info),
  );
}
