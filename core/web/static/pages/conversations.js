// Every chat's messages and turns.
import { api, linkTo } from "../api.js";
import { fill, h } from "../dom.js";
import { attachments } from "../files.js";
import { amount, duration, moment } from "../format.js";
import { reason, t } from "../i18n.js";
import { href } from "../navigation.js";
import { verdictOf } from "../states.js";
import { card, chooserLink, empty, heading, note, paged, problem, row, tabs } from "../ui.js";
import { oneTurn, timeline } from "./conversations/turn.js";

/** What plugins have sent since the last turn comes before the user's text. A turn's title leaves it out. */
const POSTS = /^(\[You sent this to the chat: .*?\]\n)+/s;

export default async function conversations([view = "messages", chat = "", search = ""]) {
  if (view === "turn") return oneTurn(chat);
  const [route, show] = view === "turns" ? ["GET /api/turns", turnRow] : ["GET /api/transcript", messageRow];
  const [results, input] = [
    h("div"),
    h("input", {
      type: "search",
      value: search,
      placeholder: t("Search texts, people and chats"),
      "aria-label": t("Search"),
    }),
  ];

  async function find(text) {
    const none = text
      ? empty(t("Nothing matches"))
      : empty(t("Nothing has been said yet"), t("What people write to the bot shows up here."));
    const fetchPage = (page) => api(route, { chat, search: text.trim(), ...page });
    const found = await paged("rows", fetchPage, show, none).catch((error) => problem(error.message));
    if (text === input.value) fill(results, found);
  }
  const onsubmit = (event) => {
    event.preventDefault();
    history.replaceState(null, "", href("conversations", view, chat, input.value));
    find(input.value);
  };

  const [chats] = await Promise.all([chooser(view, chat), find(search)]);
  const download = {
    href: linkTo("GET /api/export", { chat }),
    download: `${chat.replace(/[^\p{L}\p{N}]+/gu, "-")}.json`,
  };
  const views = [
    ["messages", t("Messages")],
    ["turns", t("Turns")],
  ];
  return [
    heading(
      t("Conversations"),
      t("What was said, and why the bot did or did not answer."),
      chat && h("a.button", { href: href("settings", "chats", chat) }, t("This chat's settings")),
      chat && h("a.button", download, t("Export")),
    ),
    tabs(
      view,
      views.map(([key, title]) => [key, title, href("conversations", key, chat)]),
    ),
    h("div.split", chats, card(null, h("form", { role: "search", onsubmit }, input), results)),
  ];
}

async function chooser(view, current) {
  const link = (chat, title, about) =>
    chooserLink(href("conversations", view, chat), chat === current, title, about);
  const counted = (turns) => (turns === 1 ? t("1 turn") : t("{count} turns", { count: amount(turns) }));
  const one = ({ chat, title, turns }) => link(chat, title || chat, note(title && chat, counted(turns)));
  return h(
    "div.card.chooser",
    h("nav", link("", t("All chats")), await paged("chats", (page) => api("GET /api/chats", page), one)),
  );
}

function turnRow(each) {
  const { badge, why } = verdictOf(each);
  const said = (role) =>
    each.messages.findLast((message) => message.role === role && message.content)?.content;
  const asked = said("user")?.replace(POSTS, "") || t("(no text)");
  return row(
    h("a.clamped", { href: href("conversations", "turn", each.id) }, asked),
    [h("div.clamped.muted", why ?? said("assistant")), note(each.chat, moment(each.time), duration(each.ms))],
    badge,
  );
}

function messageRow(each) {
  const isOwn = ["sent", "unsent"].includes(each.state);
  const { badge, why } = verdictOf(isOwn ? { state: each.state } : each);
  const text = each.text || (each.files.length ? t("(attachment)") : t("(no text)"));
  const sender = isOwn ? t("The bot") : [...new Set([each.nickname || each.user, each.user])].join(", ");
  const node = row(
    each.turn ? h("a.plain", { href: href("conversations", "turn", each.turn) }, text) : h("div.plain", text),
    [
      attachments(each.files),
      why && h("div.muted", why),
      !isOwn && each.error && h("div.note.bad", reason(each.error)),
      note(sender, each.chat, moment(each.time)),
      each.trace.length > 0 && h("details", h("summary.note", t("On arrival")), timeline(each.trace)),
    ],
    each.state !== "sent" && badge,
  );
  node.classList.add(isOwn ? "outgoing" : "incoming");
  return node;
}
