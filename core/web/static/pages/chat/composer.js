// The box in which the owner writes a message and attaches files.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import { filePicker, storableName } from "../../files.js";
import { t } from "../../i18n.js";
import { busy, iconButton, toast } from "../../ui.js";

const UNSENT = "roost-unsent"; // A half-written message outlasts the page.

export const say = (text, names = []) => api("POST /api/chat", {}, { text, files: names });

export function composerOf(stop) {
  const unsent = JSON.parse(sessionStorage.getItem(UNSENT)) ?? { text: "", files: [] };
  const [attached, chips] = [new Set(unsent.files), h("div.files")];
  const keep = () =>
    sessionStorage.setItem(UNSENT, JSON.stringify({ text: input.value, files: [...attached] }));
  const showChips = () => {
    keep();
    fill(
      chips,
      [...attached].map((file) =>
        h(
          "span.chip",
          file.title,
          iconButton("close", t("Remove"), () => drop(file)),
        ),
      ),
    );
  };
  const drop = (file) => {
    attached.delete(file);
    showChips();
  };
  let uploading = Promise.resolve();
  const attach = (chosen) => {
    for (const file of chosen) {
      uploading = uploading
        .then(async () => attached.add(await api("POST /api/media", { name: storableName(file) }, file)))
        .then(showChips, (error) => toast(`${file.name}: ${error.message}`, "bad"));
    }
  };
  const send = async () => {
    await uploading;
    const [text, sent] = [input.value, [...attached]];
    if (!text.trim() && !sent.length) return;
    await say(
      text,
      sent.map((file) => file.name),
    );
    if (input.value.startsWith(text)) input.value = input.value.slice(text.length);
    sent.forEach(drop);
    keep();
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit.click();
  };
  const onpaste = (event) => attach(event.clipboardData.files);
  const input = h("textarea", {
    rows: 1,
    autofocus: true,
    placeholder: t("Message"),
    "aria-label": t("Message"),
    onkeydown,
    onpaste,
    oninput: keep,
  });
  input.value = unsent.text;
  showChips();
  const submit = h("button.primary", { onclick: () => busy(submit, send) }, t("Send"));
  const picker = filePicker(attach, { multiple: true });
  const line = h(
    "div.line",
    picker,
    iconButton("attach", t("Attach a file"), () => picker.click()),
    input,
    stop,
    submit,
  );
  return { node: h("div.composer", chips, line), attach };
}
