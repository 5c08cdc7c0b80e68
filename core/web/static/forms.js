// Forms and dialogs.
import { fill, h } from "./dom.js";
import { t } from "./i18n.js";
import { busy, button, note, problem, toast } from "./ui.js";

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
  const oninput = () => failure.querySelector(".actions")?.remove(); // They act on the old values.
  const buttons = h("div.actions", submit, otherButtons);
  const element = h("form.stack", { onsubmit, oninput }, content, failure, buttons);
  // The browser cannot show an invalid field that is in a closed section.
  element.addEventListener(
    "invalid",
    (event) => event.target.closest("details")?.toggleAttribute("open", true),
    true,
  );
  return element;
}

/** A form on one line. */
export function inlineForm(...parts) {
  const element = form(...parts);
  element.classList.add("inline");
  return element;
}

/** A label, a control that has an id, and a hint. */
export const labelled = (label, control, hint) =>
  h("div.field", h("label", { for: control.id }, label), control, hint && note(hint));

/** Tell a form of a change that was not typed. */
export const markChanged = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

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

export const askFirst = (question, consequence, label, work) =>
  dialog(question, h("p.muted", consequence), label, work);

export const confirmRemoval = (name, consequence, work) =>
  askFirst(t("Remove {name}?", { name }), consequence, t("Remove"), work);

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
