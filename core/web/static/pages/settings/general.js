// The common settings that have no tab of their own.
import { savingForm, titledFields } from "../../editing.js";
import { t } from "../../i18n.js";
import { card } from "../../ui.js";

export function general(settings) {
  const chat = ["debounce", "history_turns", "max_steps", "user_rate_limit", "command_prefix", "wake_words"];
  const part = (title, ...table) => titledFields(title, settings, ...table);
  const parts = [
    part(t("The bot"), ["bot"], "BotSettings", ["language", "timezone"]),
    part(t("Chats"), ["chat"], "ChatSettings", chat),
    part(t("Days to keep (0 is for ever)"), ["retention"], "Retention"),
    part(t("Logs"), ["log"], "LogSettings"),
  ];
  return card(null, savingForm(...parts));
}
