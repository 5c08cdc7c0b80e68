// One turn's page.
import { api } from "../../api.js";
import { h } from "../../dom.js";
import { attachments } from "../../files.js";
import { amount, duration, moment } from "../../format.js";
import { reason, t } from "../../i18n.js";
import { href, recall } from "../../navigation.js";
import { verdictOf } from "../../states.js";
import { backTo, card, code, empty, heading, note, problem, toolCall } from "../../ui.js";

export async function oneTurn(id) {
  const found = await api("GET /api/turns/{id}", { id });
  const { badge, why } = verdictOf(found);
  const chat = href("conversations", "messages", found.chat);
  const tokens = t("{input} tokens in, {output} out", {
    input: amount(found.input_tokens),
    output: amount(found.output_tokens),
  });
  const request = (body, index) =>
    h(
      "details",
      h(
        "summary",
        t("Request {number}", { number: index + 1 }),
        " ",
        h("span.note", t("{count} messages", { count: body.messages.length })),
      ),
      code(body),
    );
  return [
    backTo(recall("from")?.startsWith(href("conversations")) ? recall("from") : chat, t("Back")),
    heading(
      moment(found.time),
      [duration(found.ms), tokens, why].filter(Boolean).join(" · "),
      h("a", { href: chat }, found.chat),
      badge,
    ),
    found.unsent > 0 &&
      problem(t("{count} of its messages still wait for the platform.", { count: found.unsent })),
    found.messages.length > 0 &&
      card(t("What the model read and wrote"), h("div.lines", found.messages.map(bubbleOf))),
    card(t("Timeline"), found.trace.length ? timeline(found.trace) : empty(t("Its trace has expired"))),
    card(
      t("Requests to the model"),
      found.requests.length
        ? found.requests.map(request)
        : empty(t("None is kept"), t("Only the newest requests are.")),
    ),
  ];
}

function bubbleOf({ role, content, tool_calls: calls, files: attached }, index, all) {
  const step = ({ id, function: { name, arguments: given } }) => {
    const result = all.slice(index).find((message) => message.tool_call_id === id);
    return toolCall(name, given, result && (result.content ?? ""));
  };
  if (role === "tool") return null;
  return [
    content &&
      h(role === "user" ? "div.bubble.own" : "div.bubble.bot.plain", String(content), attachments(attached)),
    calls?.map(step),
  ];
}

export function timeline(spans) {
  const end = Math.max(...spans.map(({ at, ms }) => at + ms)) || 1;
  const line = ({ kind, name, at, ms, error, ...details }) =>
    h(
      "div.span",
      { "data-kind": error ? "error" : kind },
      h(
        "div",
        h("span.note", kind),
        " ",
        h("code", name),
        note(...Object.entries(details).map(([key, value]) => `${key} ${value}`)),
        error && h("div.note.bad", reason(error)),
      ),
      h("div.track", h("div", { style: { left: `${(99 * at) / end}%`, width: `${(99 * ms) / end}%` } })),
      h("div.note.number", duration(ms)),
    );
  return h("div", spans.toSorted((a, b) => a.at - b.at).map(line));
}
