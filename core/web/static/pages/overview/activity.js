// The charts and the table of each day's turns, tokens and cost.
import { h } from "../../dom.js";
import { amount, day, duration, exact } from "../../format.js";
import { t } from "../../i18n.js";
import { note } from "../../ui.js";

const sum = (days, of) => days.reduce((total, each) => total + of(each), 0);

/** NaN if there was no turn. */
const meanTime = (days) => sum(days, (d) => d.mean_ms * d.turns) / sum(days, (d) => d.turns);

export function chartsOf(days) {
  const [turns, tokens, cost] = [(d) => d.turns, (d) => d.input_tokens + d.output_tokens, (d) => d.cost];
  const share = Math.round((100 * sum(days, (d) => d.cached_tokens)) / sum(days, (d) => d.input_tokens));
  const tokensTitle = share ? t("Tokens, {share}% of the input cached", { share }) : t("Tokens");
  return [
    chart(t("Turns"), days, turns, amount, sum(days, turns), {
      part: (d) => d.failed,
      name: t("failed"),
      tone: "bad",
    }),
    chart(t("Mean time to answer"), days, (d) => d.mean_ms ?? 0, duration, meanTime(days)),
    chart(tokensTitle, days, tokens, amount, sum(days, tokens), {
      part: (d) => d.output_tokens,
      name: t("output"),
      tone: "strong",
    }),
    chart(t("Cost"), days, cost, amount, sum(days, cost), {
      none: t("Give a provider its prices to see the cost."),
    }),
  ];
}

export function tableOf(days) {
  const columns = [
    [t("Turns"), "turns"],
    [t("Failed"), "failed"],
    [t("Input tokens"), "input_tokens"],
    [t("Of those, cached"), "cached_tokens"],
    [t("Output tokens"), "output_tokens"],
    [t("Cost"), "cost"],
  ];
  const line = (title, some) => {
    const mean = meanTime(some);
    const cells = [
      ...columns.map(([, key]) => exact(sum(some, (d) => d[key]))),
      mean >= 0 ? duration(mean) : "–",
    ];
    return h(
      "tr",
      h("th", { scope: "row" }, title),
      cells.map((text) => h("td.number", text)),
    );
  };
  const titles = [...columns.map(([title]) => title), t("Mean time to answer")];
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        h("td"),
        titles.map((title) => h("th.number", title)),
      ),
    ),
    h(
      "tbody",
      line(t("Total"), days),
      days.toReversed().map((each) => line(day(each.day), [each])),
    ),
  );
}

/** A bar for each day. A `part` of each is drawn in another colour. */
function chart(
  title,
  days,
  of,
  format,
  whole,
  { part, name, tone, none = t("Nothing in these days.") } = {},
) {
  const most = Math.max(...days.map(of));
  const share = (value, all) => ({ height: `${(100 * value) / (all || 1)}%` });
  const bar = (each) => {
    const label = `${day(each.day)}: ${format(of(each))}${part ? ` (${name} ${format(part(each))})` : ""}`;
    const inner = part && h(`div.${tone}`, { style: share(part(each), of(each)) });
    return h(
      "div.day",
      { title: label, role: "img", "aria-label": label },
      h("div.bar", { style: share(of(each), most) }, inner),
    );
  };
  return h(
    "figure.card.chart",
    h(
      "figcaption",
      h("div", h("div.note", title), h("div.figure", most ? format(whole) : "–")),
      part && most > 0 && h(`span.note.key.${tone}`, name),
    ),
    most ? h("div.bars", { "data-most": format(most) }, days.map(bar)) : h("div.bars.none", note(none)),
    h("div.axis.note", h("span", day(days[0].day)), h("span", day(days.at(-1).day))),
  );
}
