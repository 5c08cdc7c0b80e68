// The way from a new bot to its first reply on a platform.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import { t } from "../../i18n.js";
import { href } from "../../navigation.js";
import { changeDetector, poll } from "../../polling.js";
import { badge, button, card, note } from "../../ui.js";
import { editProvider, isDemo } from "../settings/models.js";
import { editPlatform } from "../settings/platforms.js";

const HIDDEN = "roost-first-steps-hidden";

/** Nothing, for a bot that has answered on a platform before. */
export async function firstSteps(signal) {
  const load = () => api("GET /api/first-steps");
  let progress = !localStorage.getItem(HIDDEN) && (await load());
  if (!progress || progress.has_replied) return null;
  const list = h("ol.steps", stepsOf(progress));
  const hide = () => {
    localStorage.setItem(HIDDEN, "yes");
    node.remove();
  };
  const node = card([h("h2", t("First steps")), button(t("Hide"), hide, "quiet")], list);
  const hasChanged = changeDetector(progress);
  const keepUp = async () => {
    if (!node.isConnected || progress.has_replied) return;
    progress = await load();
    if (hasChanged(progress)) fill(list, stepsOf(progress));
  };
  poll(keepUp, 2, signal);
  return node;
}

function stepsOf({ model, platforms, is_connected, has_admin, has_replied }) {
  const opens = (label, edit) => button(label, async () => edit(await api("GET /api/settings")));
  const link = (label, ...to) => h("a.button", { href: href(...to) }, label);
  const step = (title, isDone, advice, action) =>
    h("li", h("div.grow", h("div.title", title), note(advice)), isDone ? badge(t("Done"), "good") : action);
  const hasModel = model && !isDemo(model);
  const noModel = model
    ? t("The demo model makes many mistakes. Add an API key, or your own model server.")
    : t("You need an API key, or your own model server.");
  return [
    step(t("Choose a model"), hasModel, hasModel ? model : noModel, opens(t("Add a provider"), editProvider)),
    step(
      t("Connect a platform"),
      is_connected,
      platforms.join(", ") || t("Such as Telegram, Discord, Slack or QQ."),
      platforms.length
        ? link(t("Check it"), "settings", "platforms")
        : opens(t("Add a platform"), editPlatform),
    ),
    step(t("Make yourself the admin"), has_admin, t("Send the bot the code that appears on this page.")),
    step(t("Get a first reply"), has_replied, t("Write to the bot on that platform, in private.")),
  ];
}
