// Running a tool by hand.
import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { attachments } from "../files.js";
import { duration } from "../format.js";
import { form } from "../forms.js";
import { t } from "../i18n.js";
import { href } from "../navigation.js";
import { fieldsOf } from "../schema.js";
import { badge, card, chooserLink, code, empty, facts, heading, note, tabs } from "../ui.js";
import { clashes } from "./plugins/clashes.js";
import { metadataOf } from "./plugins/plugin.js";
import { compare } from "./tools/compare.js";

export default async function tools([name, view = "try"]) {
  const all = await api("GET /api/tools");
  const top = [
    heading(t("Tools"), t("Run a tool as the model would, with no model involved.")),
    tabs(view, [
      ["try", t("Try a tool"), href("tools")],
      ["compare", t("Compare summarizers"), href("tools", "", "compare")],
    ]),
  ];
  if (view === "compare") return [top, compare(all)];
  if (!all.length) {
    const install = h("a.button", { href: href("plugins") }, t("Plugins"));
    return [
      top,
      card(null, empty(t("No tools yet"), t("Tools come with plugins and MCP servers."), install)),
    ];
  }
  const chosen = all.find((tool) => tool.name === name) ?? all[0];
  return [top, await clashes(), h("div.split", chooser(all, chosen), toolForm(chosen))];
}

function chooser(all, chosen) {
  const link = (tool) => chooserLink(href("tools", tool.name), tool === chosen, tool.name, note(tool.plugin));
  const links = all.map(link);
  const oninput = ({ target }) => {
    for (const each of links)
      each.hidden = !each.textContent.toLowerCase().includes(target.value.toLowerCase());
  };
  const search = h("input", { type: "search", placeholder: t("Filter"), "aria-label": t("Filter"), oninput });
  return h("div.card.chooser", search, h("nav", links));
}

function toolForm(tool) {
  const [fields, output] = [fieldsOf(tool.parameters), h("div", { "aria-live": "polite" })];
  const run = async () => {
    const {
      ok,
      result,
      sent,
      files: made,
      ms,
    } = await api("POST /api/tools/{name}", { name: tool.name }, fields.read());
    const title = [
      h("h2", t("Result")),
      h("div.actions", note(duration(ms)), ok ? badge(t("Done"), "good") : badge(t("Failed"), "bad")),
    ];
    fill(
      output,
      card(
        title,
        code(result),
        sent.length > 0 && [note(t("Sent to the chat")), sent.map(code)],
        attachments(made),
      ),
    );
  };
  const title = [h("h2.mono", tool.name), h("a.note", { href: href("plugins", tool.plugin) }, tool.plugin)];
  const metadata = metadataOf(tool);
  return h(
    "div.stack",
    card(
      title,
      h("p.muted.plain", tool.description),
      metadata.length > 0 && facts(metadata),
      form(fields.node, t("Run"), run),
    ),
    output,
  );
}
