// The parts that pages share.
import { linkTo } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { t } from "./i18n.js";
import { recall, remember } from "./place.js";

export const href = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
export const refresh = () => dispatchEvent(new Event("refresh"));

export const heading = (title, about, ...actions) =>
  h("header.heading", h("div", h("h1", title), about && h("p.muted", about)), h("div.actions", actions));

/** When the reader has come from there, this is the browser's Back. */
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

export function code(value) {
  if (typeof value !== "string") return h("pre", { tabindex: 0 }, JSON.stringify(value, null, 2));
  return h("pre", { tabindex: 0 }, value);
}

export function toast(text, tone = "good") {
  const shown = h(`div.toast.${tone}`, { onclick: () => shown.remove() }, text);
  fill(document.getElementById("toasts"), shown);
  setTimeout(() => shown.remove(), tone === "good" ? 3000 : 12000);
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

/** A form that shows the failure of `work` beside its button, and keeps what was typed. */
export function form(content, label, work, ...otherButtons) {
  const [failure, submit] = [h("div.failure"), h("button.primary", label)];
  const onsubmit = (event) => {
    event.preventDefault();
    fill(failure);
    busy(submit, work, show);
  };
  // An error may bring buttons, as `actions`.
  const show = ({ message, actions }) => {
    fill(failure, problem(message), actions && h("div.actions", actions));
    for (const part of [buttons, failure]) part.scrollIntoView({ block: "nearest" });
  };
  const oninput = () => failure.querySelector(".actions")?.remove(); // They were for what was sent.
  const buttons = h("div.actions", submit, otherButtons);
  const element = h("form.stack", { onsubmit, oninput }, content, failure, buttons);
  // A field in a closed section could not be pointed at.
  element.addEventListener(
    "invalid",
    (event) => event.target.closest("details")?.toggleAttribute("open", true),
    true,
  );
  return element;
}

/** A form in a dialog, which closes when `work` has succeeded. */
export function dialog(title, content, label, work) {
  const submit = async () => {
    await work();
    shown.close();
  };
  const shown = h(
    "dialog",
    { "aria-label": title, onclose: () => shown.remove() },
    h("h2", title),
    form(
      content,
      label,
      submit,
      button(t("Cancel"), () => shown.close()),
    ),
  );
  // One press of Escape must not cost what was typed.
  shown.addEventListener("input", () => (shown.oncancel = (event) => event.preventDefault()));
  document.getElementById("app").append(shown);
  shown.showModal();
}

export function confirmRemoval(name, consequence, work) {
  dialog(t("Remove {name}?", { name }), h("p.muted", consequence), t("Remove"), work);
}

/** A button that asks before it removes. */
export const removal = (name, consequence, work) =>
  button(t("Remove"), () => confirmRemoval(name, consequence, work), "danger");

/** A switch for the plugin `name`. It goes back if `flip` fails. */
export function toggle(name, isOn, flip) {
  const undo = (error) => {
    control.checked = !control.checked;
    toast(error.message, "bad");
  };
  const control = h("input", {
    type: "checkbox",
    role: "switch",
    checked: isOn,
    "aria-label": t("Enable {name}", { name }),
    onchange: () => busy(control, () => flip(control.checked), undo),
  });
  return control;
}

const PAGE = 30;

/** A list that fetches a page at a time, newest first. Under its `name`, Back finds it as long as it was. */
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

export function files(list = []) {
  const one = ({ name, title, kind }) => {
    const src = linkTo("GET /api/media/{name}", { name });
    if (kind === "file") return h("a.chip", { href: src, download: title }, title);
    if (kind === "image") return h("a", { href: src, target: "_blank" }, h("img", { src, alt: title }));
    return h(kind === "audio" ? "audio" : "video", { src, controls: true });
  };
  return list.length ? h("div.files", list.map(one)) : null;
}

/** Make `element` take the files that are dropped on it. */
export function takesDrops(element, take) {
  element.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    element.classList.add("dropping");
  });
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener("drop", (event) => {
    element.classList.remove("dropping");
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    take([...event.dataTransfer.files]);
  });
  return element;
}

/** Some systems put a colon in a screenshot's name, and others cannot store one. */
export const storableName = (file) => file.name.replace(/[:\\]/g, "-");

export function filePicker(take, attributes) {
  const onchange = () => {
    take([...input.files]);
    input.value = "";
  };
  const input = h("input", { type: "file", hidden: true, onchange, ...attributes });
  return input;
}

/** Keep a scrolling box at its end through `change`, unless the reader has scrolled up. */
export function keepAtEnd(box, change) {
  const wasAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 80;
  change();
  if (wasAtEnd) box.scrollTop = box.scrollHeight;
}
