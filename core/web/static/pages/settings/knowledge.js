// The files that the bot searches for answers.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import { filePicker, storableName, takesDrops } from "../../files.js";
import { size } from "../../format.js";
import { askFirst, labelled, removal } from "../../forms.js";
import { reason, t } from "../../i18n.js";
import { suggest } from "../../pickers.js";
import { changeDetector, poll } from "../../polling.js";
import { badge, busy, card, empty, note, pluginIsOff, row, rowsOr } from "../../ui.js";

export const foldersOf = (files) => [...new Set(files.map(({ folder }) => folder).filter(Boolean))];

export async function knowledge(_, signal) {
  const lists = h("div.stack");
  const hasChanged = changeDetector();
  let files;
  async function show() {
    files = await api("GET /api/knowledge");
    if (!files || !hasChanged(files)) return;
    const group = (folder) => {
      const rows = files.filter((file) => file.folder === folder).map((file) => rowOf(file, show));
      const title = folder ? t("Folder {folder}", { folder }) : t("For every chat");
      return card(title, rowsOr(rows, empty(t("No files"))));
    };
    fill(lists, ["", ...foldersOf(files)].map(group));
  }
  await show();
  if (!files) return card(null, pluginIsOff("knowledge"));
  poll(show, 2, signal);

  const send = (file, replace) =>
    api("POST /api/knowledge", { name: storableName(file), folder: folder.value, replace }, file).then(show);
  const askToReplace = (file) =>
    askFirst(
      t("Replace {name}?", { name: file.name }),
      t("There is one called {name} already.", { name: file.name }),
      t("Replace"),
      () => send(file, "1"),
    );
  const upload = (chosen) =>
    busy(choose, async () => {
      const failures = [];
      for (const file of chosen) {
        await send(file).catch((error) =>
          error.status === 409 ? askToReplace(file) : failures.push(`${file.name}: ${error.message}`),
        );
      }
      if (failures.length) throw new Error(failures.join("\n"));
    });
  const picker = filePicker(upload, { multiple: true });
  const choose = h("button.primary", { type: "button", onclick: () => picker.click() }, t("Add files"));
  const folder = suggest(h("input", { id: "folder" }), [
    async () => foldersOf(files ?? []).map((value) => ({ value })),
  ]);
  const adding = card(
    null,
    h("p.muted", t("The bot searches these documents for answers. You can drop files on this page.")),
    labelled(
      t("Private folder"),
      folder,
      t("Leave it empty for every chat. A folder is read only in the chats whose own page names it."),
    ),
    h("div.actions", picker, choose),
  );
  return takesDrops(h("div.stack", adding, lists), upload);
}

function rowOf({ name, folder, bytes, passages, error }, showAgain) {
  const title = folder ? name.slice(folder.length + 2) : name;
  const state = error
    ? badge(t("Failed"), "bad")
    : passages === null
      ? badge(t("Indexing"), "warn")
      : badge(t("Indexed"), "good");
  return row(
    title,
    [
      note(size(bytes), !error && passages !== null && t("Passages: {count}", { count: passages })),
      error && h("div.note.bad", reason(error)),
    ],
    state,
    removal(title, t("Its file is deleted."), () => api("DELETE /api/knowledge", { name }).then(showAgain)),
  );
}
