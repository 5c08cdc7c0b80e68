// The tables [mcp.NAME]. Each server runs as the plugin mcp-NAME.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import { knownFields, nameField, removeButton, save, valueAt } from "../../editing.js";
import { dialog, labelled } from "../../forms.js";
import { reason, t } from "../../i18n.js";
import { href, refresh } from "../../navigation.js";
import { changeDetector, poll } from "../../polling.js";
import { fieldsOf } from "../../schema.js";
import { stateBadge } from "../../states.js";
import { button, empty, listCard, note, row } from "../../ui.js";

const KEYS = { command: ["command", "args", "env"], url: ["url", "headers"] };

export async function mcp(settings, signal) {
  const load = async () => (await api("GET /api/plugins")).filter(({ format }) => format === "mcp");
  const infos = await load();
  const hasChanged = changeDetector(infos);
  poll(async () => hasChanged(await load()) && refresh(), 2, signal);
  const one = ([name, { command, args = [], url }]) => {
    const info = infos.find(({ plugin_id }) => plugin_id === `mcp-${name}`);
    const tools = info?.tools.map((tool) => h("a.chip", { href: href("tools", tool) }, tool));
    return row(
      name,
      [
        note(url ?? [command, ...args].join(" ")),
        info?.error && h("div.note.bad.plain", reason(info.error)),
        h("div.files", tools),
      ],
      info && stateBadge(info.state),
      button(t("Edit"), () => edit(settings, name)),
      removeButton(["mcp", name], settings),
    );
  };
  const none = empty(t("No MCP servers"), t("An MCP server is a program or an address that offers tools."));
  const rows = Object.entries(settings.tables.mcp ?? {}).map(one);
  return listCard(t("MCP servers"), t("Add a server"), () => edit(settings), rows, none);
}

function edit(settings, existing) {
  const table = valueAt(settings.tables, ["mcp", existing]) ?? {};
  const hints = new Map([
    ["command", t("The program alone, such as uvx or npx.")],
    ["args", t("One argument in each box.")],
    ["timeout", t("Seconds for one call.")],
  ]);
  const own = (...keys) => knownFields(settings, ["mcp", existing], "McpServer", keys, { hints });
  const parts = {
    command: [own("command", "args"), pairs("env", t("Environment variables"), table.env)],
    url: [own("url"), pairs("headers", t("Headers"), table.headers)],
  };
  const [naming, common, holder] = [
    !existing && nameField(settings.tables.mcp),
    own("enabled", "timeout"),
    h("div.stack"),
  ];
  const showKind = () =>
    fill(
      holder,
      parts[kind.value].map(({ node }) => node),
    );
  const kind = h(
    "select",
    { id: "kind", onchange: showKind },
    h("option", { value: "command" }, t("A program on the bot's machine")),
    h("option", { value: "url", selected: Boolean(table.url) }, t("An address")),
  );
  showKind();
  const content = [naming.node, labelled(t("Type"), kind), holder, common.node];
  dialog(existing ?? t("Add a server"), content, t("Save"), () => {
    const path = ["mcp", existing ?? naming.read()];
    const changes = [...parts[kind.value], common].flatMap((part) => part.changes(path));
    const others = KEYS[kind.value === "url" ? "command" : "url"].filter((key) => key in table);
    const removals = others.map((key) => ({ path: [...path, key], value: null }));
    return save(existing || changes.length ? [...changes, ...removals] : [{ path, value: {} }], settings);
  });
}

/** A table of the owner's own keys, as a list of names and values. */
function pairs(key, title, table = {}) {
  const properties = { name: { type: "string" }, value: { type: "string", format: "password" } };
  const given = Object.entries(table).map(([name, value]) => ({ name, value }));
  const schema = { properties: { [key]: { title, type: "array", items: { properties } } } };
  const { node, read } = fieldsOf(schema, { [key]: given }, { settings: true });
  const changes = (at) => {
    const list = read()[key] ?? [];
    const named = list
      .filter(({ name }) => name?.trim())
      .map(({ name, value }) => [name.trim(), value ?? ""]);
    return list === given
      ? []
      : [{ path: [...at, key], value: named.length ? Object.fromEntries(named) : null }];
  };
  return { node, changes };
}
