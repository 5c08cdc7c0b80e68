// The chat's messages, tool calls and draft, built from the events of GET /api/chat.
import { fill, h, markdown } from "../../dom.js";
import { t } from "../../i18n.js";
import { code, empty, keepAtEnd, toolCall } from "../../ui.js";
import { Message } from "./message.js";

export class Transcript {
  lines = h("div.lines", { role: "log" });
  draft = h("div.bubble.bot.draft");
  welcome = empty(
    t("Say something to your bot"),
    t("You can drop pictures and files here. /help lists the commands."),
  );
  box = h("div.transcript.card", { tabindex: 0 }, this.lines, this.draft);
  isWorking = false;
  call = null;
  messages = new Map();

  constructor() {
    // A picture that arrives pushes the end out of view.
    this.box.addEventListener(
      "load",
      ({ target }) => {
        if (this.box.scrollHeight - this.box.scrollTop - this.box.clientHeight < target.height + 400)
          this.box.scrollTop = this.box.scrollHeight;
      },
      true,
    );
  }

  show(events, isFirst) {
    keepAtEnd(this.box, () => {
      if (isFirst) {
        fill(this.lines, this.welcome);
        this.messages.clear();
        this.take({ kind: "ended" });
      }
      if (events.length) this.welcome.remove();
      events.forEach((event) => this.take(event));
    });
  }

  addMessage(event) {
    const message = new Message(event);
    this.messages.set(event.id, message);
    this.lines.append(message.node);
  }

  take(event) {
    const { kind, id, text, name, tree } = event;
    const add = (line) => this.lines.appendChild(line);
    switch (kind) {
      case "reset":
        this.messages.clear();
        return fill(this.lines);
      case "user":
      case "notice":
        return this.addMessage(event);
      case "text":
        return fill(this.draft, markdown(tree));
      case "answer":
        fill(this.draft);
        return this.addMessage(event);
      case "edited":
        return this.messages.get(id)?.write(event);
      case "reaction":
        return this.messages.get(id)?.react(event);
      case "deleted":
        return this.messages.get(id)?.node.remove();
      case "progress":
        return add(h("div.step.plain", text));
      case "tool_call":
        this.call = add(toolCall(name, text));
        return this.call.classList.add("pending");
      case "tool_result":
        this.call?.classList.remove("pending");
        return this.call?.append(code(text));
      default:
        this.isWorking = kind === "started";
        this.call?.classList.remove("pending");
        return fill(this.draft).classList.toggle("working", this.isWorking);
    }
  }
}
