// Showing attachments, and taking files from the owner.
import { linkTo } from "./api.js";
import { h } from "./dom.js";

export function attachments(list = []) {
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

/** The API tells a zip by its type, which browsers report differently. */
export const asZip = (file) => new Blob([file], { type: "application/zip" });
