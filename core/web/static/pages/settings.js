// The tabs of the settings page.
import { api } from "../api.js";
import { t } from "../i18n.js";
import { href } from "../navigation.js";
import { heading, tabs } from "../ui.js";
import { backups } from "./settings/backups.js";
import { budgets } from "./settings/budgets.js";
import { chats } from "./settings/chats.js";
import { general } from "./settings/general.js";
import { knowledge } from "./settings/knowledge.js";
import { mcp } from "./settings/mcp.js";
import { models } from "./settings/models.js";
import { oneChat } from "./settings/one-chat.js";
import { personas } from "./settings/personas.js";
import { platforms } from "./settings/platforms.js";
import { roles } from "./settings/roles.js";
import { webhooks } from "./settings/webhooks.js";

const SECTIONS = new Map([
  ["models", [t("Models"), models]],
  ["platforms", [t("Platforms"), platforms]],
  ["chats", [t("Chats"), chats]],
  ["personas", [t("Personas"), personas]],
  ["knowledge", [t("Knowledge"), knowledge]],
  ["mcp", [t("MCP servers"), mcp]],
  ["webhooks", [t("Webhooks"), webhooks]],
  ["roles", [t("Roles"), roles]],
  ["budgets", [t("Budgets"), budgets]],
  ["backups", [t("Backups"), backups]],
  ["general", [t("General"), general]],
]);

export default async function settings([asked, chat], signal) {
  if (asked === "chats" && chat) return oneChat(chat);
  const name = SECTIONS.has(asked) ? asked : "models";
  const [, section] = SECTIONS.get(name);
  return [
    heading(t("Settings"), t("Changes are checked, written to config.toml, and applied at once.")),
    tabs(
      name,
      [...SECTIONS].map(([key, [title]]) => [key, title, href("settings", key)]),
    ),
    await section(await api("GET /api/settings"), signal),
  ];
}
