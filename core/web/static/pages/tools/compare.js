// One text through several of Summary Workbench's summarizers, with each summary scored by its metrics.
import { api } from "../../api.js";
import { fill, h } from "../../dom.js";
import { duration } from "../../format.js";
import { form } from "../../forms.js";
import { t } from "../../i18n.js";
import { fieldsOf, LONG_TEXT } from "../../schema.js";
import { card, empty, note } from "../../ui.js";

export function compare(tools) {
  const [summarizers, metrics] = ["summarizer", "metric"].map((role) =>
    tools.filter((tool) => tool.role === role).map(option),
  );
  if (!summarizers.length) {
    return card(
      null,
      empty(
        t("No summarizers yet"),
        t("Install Summary Workbench summarizers and metrics to compare them here."),
      ),
    );
  }
  const properties = {
    text: LONG_TEXT,
    reference: {
      ...LONG_TEXT,
      description: t("A summary to score against. Without one, the text itself is used."),
    },
    ratio: { type: "number", exclusiveMinimum: 0, exclusiveMaximum: 1, default: 0.2 },
  };
  const [inputs, output] = [
    fieldsOf({ properties, required: ["text"] }, {}, { settings: true }),
    h("div", { "aria-live": "polite" }),
  ];
  const run = async () => {
    const [given, chosen] = [inputs.read(), (options) => options.filter(({ box }) => box.checked)];
    if (!chosen(summarizers).length) throw new Error(t("Choose at least one summarizer."));
    fill(
      output,
      resultsOf(await Promise.all(chosen(summarizers).map((each) => attempt(each, chosen(metrics), given)))),
    ).scrollIntoView({ block: "nearest" });
  };
  const group = (title, options) =>
    options.length > 0 &&
    h(
      "fieldset.field",
      h("legend", title),
      options.map(({ node }) => node),
    );
  const choices = h("div.fields", group(t("Summarizers"), summarizers), group(t("Metrics"), metrics));
  return [card(null, form([inputs.node, choices], t("Compare"), run)), output];
}

/** A tool that may be ticked, with the fields of its own arguments. */
function option({ name, parameters }) {
  const keys = Object.keys(parameters.properties).filter((key) => key !== "batch" && key !== "ratio");
  const fields = fieldsOf(parameters, {}, { keys });
  const own = h("fieldset", keys.length > 0 && h("details", h("summary.note", t("Arguments")), fields.node));
  const box = h("input", { type: "checkbox", checked: true, onchange: () => (own.disabled = !box.checked) });
  async function call(values) {
    const { ok, result, ms } = await api("POST /api/tools/{name}", { name }, { ...fields.read(), ...values });
    try {
      return ok ? { value: JSON.parse(result)[0], ms } : { error: result };
    } catch {
      return { error: result };
    }
  }
  return { name, box, call, node: h("div", h("label.option", box, name), own) };
}

async function attempt(summarizer, metrics, { text, reference, ratio }) {
  const { value, error, ms } = await summarizer.call({ batch: [text], ratio });
  const result = {
    name: summarizer.name,
    summary: [value ?? ""].flat().join(" "),
    error,
    ms,
    scores: new Map(),
  };
  for (const metric of error ? [] : metrics) {
    const score = await metric.call({ batch: [[result.summary, reference ?? text]] });
    // One metric may give several numbers, as ROUGE does.
    const parts =
      score.value?.constructor === Object ? Object.entries(score.value) : [["", score.error ?? score.value]];
    for (const [part, number] of parts) result.scores.set(`${metric.name} ${part}`.trim(), number);
  }
  return result;
}

function resultsOf(results) {
  const columns = [...new Set(results.flatMap(({ scores }) => [...scores.keys()]))];
  const cell = (column, score) => {
    if (typeof score !== "number")
      return h("td.note.bad", typeof score === "string" ? score : JSON.stringify(score));
    const isHighest = results.every(({ scores }) => !(scores.get(column) > score));
    return h(isHighest ? "td.number.highest" : "td.number", score.toFixed(3));
  };
  const line = ({ name, summary, error, ms, scores }) =>
    h(
      "tr",
      h("th", { scope: "row" }, name, !error && note(duration(ms))),
      columns.map((column) => cell(column, scores.get(column))),
      h(error ? "td.prose.bad" : "td.prose", error ?? summary),
    );
  const head = h(
    "tr",
    h("th", t("Summarizer")),
    columns.map((column) => h("th.number", column)),
    h("th", t("Summary")),
  );
  return card(
    t("Result"),
    h("div.scrolling", { tabindex: 0 }, h("table", h("thead", head), h("tbody", results.map(line)))),
  );
}
