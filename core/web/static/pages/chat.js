// Chatting with the bot.
import { api, follow } from "../api.js";
import { fill, h } from "../dom.js";
import { takesDrops } from "../files.js";
import { askFirst } from "../forms.js";
import { t } from "../i18n.js";
import { href } from "../navigation.js";
import { badge, button, heading } from "../ui.js";
import { composerOf, say } from "./chat/composer.js";
import { Transcript } from "./chat/transcript.js";

export default async function chat(_, signal) {
  const [transcript, state] = [new Transcript(), h("span")];
  const stop = button(t("Stop"), () => command("stop"));
  const { node: composer, attach } = composerOf(stop);
  stop.hidden = true;
  follow("GET /api/chat", {}, signal, {
    onstate: (isUp) => fill(state, !isUp && badge(t("Reconnecting"), "warn")),
    onitems: (events, isFirst) => {
      transcript.show(events, isFirst);
      stop.hidden = !transcript.isWorking;
    },
  });
  const top = heading(
    t("Chat"),
    t("You are an admin here."),
    state,
    h("a.button", { href: href("conversations", "messages", "dashboard:dm:owner") }, t("All messages")),
    button(t("New chat"), confirmReset),
  );
  return takesDrops(h("div.filling", top, transcript.box, composer), attach);
}

function confirmReset() {
  const consequence = t("The bot forgets all that has been said in this chat.");
  askFirst(t("Start a new chat?"), consequence, t("Forget and start anew"), () => command("reset"));
}

async function command(name) {
  const { chat: settings } = await api("GET /api/config");
  await say(`${settings.command_prefix}${name}`);
}
