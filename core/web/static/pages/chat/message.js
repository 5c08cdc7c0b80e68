// One message of the chat page, with its buttons, its reactions and what can be done to it.
import { api } from "../../api.js";
import { fill, h, markdown } from "../../dom.js";
import { attachments } from "../../files.js";
import { dialog } from "../../forms.js";
import { t } from "../../i18n.js";
import { button } from "../../ui.js";

const STYLES = { user: "own", notice: "bot.plain", answer: "bot" };
const EMOJI = ["👍", "👎", "❤️", "😂", "🎉", "👀"];

export class Message {
  body = h("div");
  choices = h("div.choices");
  reactions = h("div.reactions");

  constructor(event) {
    Object.assign(this, { id: event.id, kind: event.kind });
    const bubble = h(`div.bubble.${STYLES[this.kind]}`, this.body, this.choices, this.reactions);
    this.node = h("div.entry", bubble, this.id && this.tools());
    this.write(event);
  }

  write({ kind, text, tree, files: attached, buttons = [] }) {
    this.text = text;
    const mark = kind === "edited" && h("small.muted", t("edited"));
    fill(this.body, this.kind === "answer" ? markdown(tree) : h("div", text), attachments(attached), mark);
    fill(
      this.choices,
      buttons.map(({ label, value }) => button(label, () => this.sendEvent("button", { value }))),
    );
  }

  react({ text: emoji, name: who, removed }) {
    const isSame = (chip) => chip.textContent === emoji && chip.matches("button") === (who === "user");
    [...this.reactions.children].find(isSame)?.remove();
    if (removed) return;
    const takeBack = () => this.sendEvent("reaction", { value: emoji, removed: true });
    this.reactions.append(who === "user" ? button(emoji, takeBack) : h("span.chip", emoji));
  }

  sendEvent(kind, fields) {
    return api("POST /api/chat/events", {}, { kind, id: this.id, ...fields });
  }

  tools() {
    if (this.kind !== "user") {
      const add = (value) => button(value, () => this.sendEvent("reaction", { value }));
      return h("div.tools", { role: "group", "aria-label": t("React") }, EMOJI.map(add));
    }
    const edit = () => {
      const input = h("textarea", { rows: 4, required: true, "aria-label": t("Message") }, this.text);
      dialog(t("Edit"), input, t("Save"), () => this.sendEvent("message_edited", { value: input.value }));
    };
    return h(
      "div.tools",
      button(t("Edit"), edit),
      button(t("Delete"), () => this.sendEvent("message_deleted")),
    );
  }
}
