// The log, live.
import { follow } from "../api.js";
import { fill, h } from "../dom.js";
import { clock } from "../format.js";
import { t } from "../i18n.js";
import { badge, empty, heading, keepAtEnd } from "../ui.js";

const MOST_LINES = 1000;

export default async function logs(_, signal) {
  const [box, state] = [h("div.card.log", { tabindex: 0, role: "log", "aria-live": "off" }), h("span")];
  const none = empty(t("No lines match"), t("New ones appear here as they are logged."));
  const levels = [
    ["debug", t("All levels")],
    ["info", t("Info and above")],
    ["warning", t("Warnings and errors")],
    ["error", t("Errors")],
  ];
  const filters = h(
    "form.filters",
    { oninput: listen, onsubmit: (event) => event.preventDefault() },
    h(
      "select",
      { name: "level", "aria-label": t("Level") },
      levels.map(([value, title]) => h("option", { value }, title)),
    ),
    [
      ["chat", t("Chat id")],
      ["plugin", t("Plugin")],
    ].map(([name, title]) => h("input", { name, type: "search", placeholder: title, "aria-label": title })),
  );
  let listening;

  function show(records, isFirst) {
    if (isFirst) fill(box, none);
    if (records.length) none.remove();
    box.append(...records.map(line));
    while (box.childElementCount > MOST_LINES) box.firstChild.remove();
  }
  function listen() {
    listening?.abort();
    listening = new AbortController();
    follow(
      "GET /api/logs",
      Object.fromEntries(new FormData(filters)),
      AbortSignal.any([signal, listening.signal]),
      {
        onitems: (records, isFirst) => keepAtEnd(box, () => show(records, isFirst)),
        onstate: (isUp) => fill(state, isUp ? badge(t("Live"), "good") : badge(t("Reconnecting"), "warn")),
      },
    );
  }

  listen();
  return h("div.filling", heading(t("Logs"), t("The latest lines, as they happen."), state), filters, box);
}

function line({ time, level, event, exception, ...fields }) {
  const pairs = Object.entries(fields).map(([key, value]) => [
    " ",
    h("span.muted", `${key}=`),
    String(value),
  ]);
  return h(
    "div.line",
    { "data-level": level },
    h("time.muted", clock(time)),
    h("span.level", level),
    h(
      "div",
      h("strong", event),
      pairs,
      exception && h("details", h("summary", exception.trim().split("\n").at(-1)), h("pre", exception)),
    ),
  );
}
