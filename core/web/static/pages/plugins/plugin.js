// One plugin's page.
import { api } from "../../api.js";
import { h, markdown } from "../../dom.js";
import { savingForm, tableFields } from "../../editing.js";
import { duration } from "../../format.js";
import { toggle } from "../../forms.js";
import { language, reason, t } from "../../i18n.js";
import { href, refresh } from "../../navigation.js";
import { changeDetector, poll } from "../../polling.js";
import { stateBadge } from "../../states.js";
import { backTo, button, card, empty, facts, heading, note, problem, report, tabs } from "../../ui.js";
import { clashes } from "./clashes.js";
import { fileButtons } from "./installing.js";

export async function onePlugin(id, view = "about", signal) {
  const load = () => api("GET /api/plugins/{id}", { id, language });
  const info = await load();
  const spent = h("span", duration(info.seconds * 1000));
  const hasChanged = changeDetector(info);
  const keepUp = async () => {
    const now = await load();
    spent.textContent = duration(now.seconds * 1000);
    if (hasChanged(now)) refresh();
  };
  poll(keepUp, 2, signal, (error) => error.status === 404 && refresh());
  const reload = async () => {
    const { warnings } = await api("POST /api/plugins/{id}/reload", { id });
    report(warnings, t("Reloaded {name}.", { name: id }), t("Not reloaded:"));
    refresh();
  };
  const views = [
    ["about", t("About")],
    ["settings", t("Settings")],
    ["readme", "README"],
  ];
  return [
    backTo(href("plugins"), t("Plugins")),
    heading(
      info.display_name,
      info.description && t(info.description),
      stateBadge(info.state),
      switchOf(info),
      info.enabled && button(t("Reload"), reload),
      !info.bundled && fileButtons(info),
    ),
    info.progress && note(info.progress),
    info.error && failureOf(info, view),
    tabs(
      view,
      views.map(([key, title]) => [key, title, href("plugins", id, key)]),
    ),
    view === "settings"
      ? await settingsOf(info)
      : view === "readme"
        ? readmeOf(info)
        : await about(info, spent),
  ];
}

function failureOf({ plugin_id: id, error, state }, view) {
  const isAboutSettings = view !== "settings" && error.includes(".settings");
  return problem([
    reason(error),
    state === "running" && `\n${t("The last good version is still serving.")}`,
    isAboutSettings && ["\n", h("a", { href: href("plugins", id, "settings") }, t("Open its settings"))],
  ]);
}

export const switchOf = ({ plugin_id: id, display_name, state }) =>
  toggle(display_name, state !== "disabled", (isOn) =>
    api(isOn ? "POST /api/plugins/{id}/enable" : "POST /api/plugins/{id}/disable", { id }).then(refresh),
  );

/** Each hook's handlers, in the order in which they run. Those of other plugins than `only` are faint. */
export function hookOrder(hooks, only) {
  const handler = ({ plugin: id, name, priority, seconds }) =>
    h(
      only && id !== only ? "li.muted" : "li",
      h("a", { href: href("plugins", id) }, id),
      " ",
      h("code", name),
      " ",
      h("span.note", `${t("priority")} ${priority} · ${duration(seconds * 1000)}`),
    );
  const found = Object.entries(hooks).filter(
    ([, handlers]) => !only || handlers.some((each) => each.plugin === only),
  );
  if (!found.length) return empty(t("No hooks"));
  return found.map(([hook, handlers]) => h("div.hook", h("code", hook), h("ol", handlers.map(handler))));
}

async function about(info, spent) {
  const chips = (items) => items.length > 0 && h("div.files", items);
  const page = ({ title, path }) => h("a.chip", { href: `.${path}`, target: "_blank" }, title);
  const known = facts([
    [t("Id"), h("code", info.plugin_id)],
    [t("Format"), info.format],
    [t("Version"), info.version],
    [t("Time spent"), spent],
    [t("Tools"), chips(info.tools.map((name) => h("a.chip", { href: href("tools", name) }, name)))],
    [t("Commands"), chips(info.commands.map((name) => h("span.chip", name)))],
    [t("Pages"), chips(info.pages.map(page))],
    ...metadataOf(info),
  ]);
  return [
    card(null, known),
    await clashes(info.plugin_id),
    card(t("Hook order"), hookOrder(await api("GET /api/hooks"), info.plugin_id)),
  ];
}

export const metadataOf = ({ metadata }) =>
  Object.entries(metadata).map(([key, value]) => [
    key,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);

async function settingsOf({ plugin_id, schema, state }) {
  if (!Object.keys(schema.properties ?? {}).length) {
    return card(
      null,
      empty(t("No settings"), state !== "running" && t("It may describe some once it is running.")),
    );
  }
  const settings = await api("GET /api/settings");
  return card(
    null,
    state === "disabled" && note(t("It is off. It tries these settings when you switch it on.")),
    savingForm(tableFields(settings, ["plugins", plugin_id, "settings"], schema, { hints: null })),
  );
}

const readmeOf = ({ readme }) => card(null, readme ? markdown(readme) : empty(t("It has no README.md")));
