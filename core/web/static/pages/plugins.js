import { api, changeDetector, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { report } from "../editing.js";
import { duration, reason, t } from "../i18n.js";
import { stateBadge } from "../states.js";
import {
  busy,
  card,
  empty,
  filePicker,
  form,
  heading,
  href,
  note,
  refresh,
  row,
  tabs,
  takesDrops,
} from "../ui.js";
import { clashes } from "./clashes.js";
import finding from "./finding.js";
import plugin, { hookOrder, switchOf } from "./plugin.js";

export default async function plugins([id, view], signal) {
  if (id) return plugin(id, view, signal);
  const top = [
    heading(t("Plugins"), t("A plugin is code that runs as the bot does. Install only what you trust.")),
    tabs(view ?? "all", [
      ["all", t("Installed"), href("plugins")],
      ["find", t("Find more"), href("plugins", "", "find")],
      ["hooks", t("Hook order"), href("plugins", "", "hooks")],
    ]),
  ];
  if (view === "find") return [top, finding()];
  if (view === "hooks") return [top, card(null, hookOrder(await api("GET /api/hooks")))];

  const lists = h("div.stack");
  const hasChanged = changeDetector();
  async function show() {
    const all = await api("GET /api/plugins");
    if (!hasChanged(all.map(({ seconds, ...rest }) => rest))) return;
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
      card(t("Yours"), own.length ? h("div.rows", own) : none),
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

function installer() {
  const install = async (values, body) => {
    const { ids, warnings } = await api("POST /api/plugins", values, body);
    report(warnings, t("Installed {name}.", { name: ids.join(", ") }), t("Its files are installed, but:"));
    refresh();
  };
  const installZips = (zips) =>
    busy(choose, async () => {
      for (const zip of zips) await install({ file: zip.name }, new Blob([zip], { type: "application/zip" }));
    });
  const picker = filePicker(installZips, { accept: ".zip" });
  const choose = h("button", { type: "button", onclick: () => picker.click() }, t("Choose a zip"));
  const source = h("input", {
    required: true,
    placeholder: t("A git URL, or drop a zip on this page"),
    "aria-label": t("Git URL"),
  });
  const asking = form([source, picker], t("Install"), () => install({}, { source: source.value }), choose);
  asking.classList.add("inline");
  return { node: card(null, asking), installZips };
}
