// The parts that pages share.
import { fill, h, icon } from "./dom.js";
import { reason, t } from "./i18n.js";
import { href, recall, remember } from "./navigation.js";

export const heading = (title, about, ...actions) =>
  h("header.heading", h("div", h("h1", title), about && h("p.muted", about)), h("div.actions", actions));

/** A link to `address`. If the reader came from there, it goes back in the history instead. */
export function backTo(address, title) {
  const onclick = (event) => {
    if (recall("from") !== address) return;
    event.preventDefault();
    history.back();
  };
  return h("a.back", { href: address, onclick }, icon("back"), title);
}

export const card = (title, ...content) =>
  h("section.card", title && h("header", typeof title === "string" ? h("h2", title) : title), content);

export const empty = (title, advice, ...actions) =>
  h("div.empty", h("strong", title), advice && h("p.muted", advice), actions);

export const pluginIsOff = (id) =>
  empty(t("The plugin {id} is not running", { id }), null, h("a", { href: href("plugins", id) }, t("Open")));

export const problem = (text) => h("p.problem", { role: "alert" }, text);

/** `tone` is good, warn, bad or plain. */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

export const row = (title, details, ...trailing) =>
  h("div.row", h("div.grow", h("div.title", title), details), h("div.actions", trailing));

/** The rows, or `none` if there are none. */
export const rowsOr = (rows, none) => (rows.length ? h("div.rows", rows) : none);

/** A card of rows, with a button that adds one. */
export const listCard = (title, addLabel, add, rows, none) =>
  card([h("h2", title), button(addLabel, add)], rowsOr(rows, none));

export const note = (...parts) => h("div.note", parts.filter(Boolean).join(" · "));

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

export const tabs = (current, links) =>
  h(
    "nav.tabs",
    links.map(([key, title, to]) => h("a", { href: to, "aria-current": key === current && "page" }, title)),
  );

/** One of the links in a `.chooser`. */
export const chooserLink = (to, isCurrent, title, about) =>
  h("a", { href: to, "aria-current": isCurrent && "page" }, h("div.title", title), about);

export const code = (value) =>
  h("pre", { tabindex: 0 }, typeof value === "string" ? value : JSON.stringify(value, null, 2));

export const toolCall = (name, given, result) =>
  h(
    "details.step",
    h("summary", t("Tool"), " ", h("code", name)),
    code(given),
    result !== undefined && code(result),
  );

export function toast(text, tone = "good") {
  const shown = h(`div.toast.${tone}`, { onclick: () => shown.remove() }, text);
  fill(document.getElementById("toasts"), shown);
  setTimeout(() => shown.remove(), tone === "good" ? 3000 : 12000);
}

/** Show `success`, or else the warnings under the heading `but`. */
export function report(warnings, success, but) {
  if (warnings.length) toast([but, ...warnings.map(reason)].join("\n"), "warn");
  else toast(success);
}

/** Run `work` unless the control is busy with it already. */
export async function busy(control, work, onerror = (error) => toast(error.message, "bad")) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    onerror(error);
  } finally {
    control.ariaBusy = null;
  }
}

export function button(label, work, kind = "plain") {
  const control = h(`button.${kind}`, { type: "button", onclick: () => busy(control, work) }, label);
  return control;
}

export const iconButton = (name, label, onclick) =>
  h("button.icon", { type: "button", title: label, "aria-label": label, onclick }, icon(name));

const PAGE = 30;

/** A list that fetches a page at a time, newest first. Its length is remembered under `name`, for Back. */
export async function paged(name, fetchPage, show, whenEmpty) {
  let before;
  const list = h("div.rows");
  const next = async () => {
    const items = await fetchPage({ before, limit: PAGE });
    list.append(...items.map(show));
    before = items.at(-1)?.id;
    more.hidden = items.length < PAGE;
  };
  const older = () => next().then(() => list.isConnected && remember(name, list.children.length));
  const more = h("div.more", button(t("Show older"), older));
  do await next();
  while (!more.hidden && list.children.length < recall(name));
  return list.children.length ? [list, more] : whenEmpty;
}

/** Keep a scrolling box at its end through `change`, unless the reader has scrolled up. */
export function keepAtEnd(box, change) {
  const wasAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 80;
  change();
  if (wasAtEnd) box.scrollTop = box.scrollHeight;
}
