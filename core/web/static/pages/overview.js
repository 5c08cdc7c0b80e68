import { api, changeDetector, poll } from "../api.js";
import { fill, h } from "../dom.js";
import { amount, day, duration, exact, moment, reason, t } from "../i18n.js";
import { stateBadge } from "../states.js";
import { badge, button, card, empty, heading, href, note, problem, row, tabs, toast } from "../ui.js";
import { firstSteps } from "./first-steps.js";

const SPANS = ["7", "14", "30", "90"];

export default async function overview([span], signal) {
  const days = SPANS.includes(span) ? span : "14";
  const [alerts, tiles, health, charts] = [
    h("div.stack"),
    h("div.tiles"),
    h("div.columns"),
    h("div.columns.charts"),
  ];
  const figures = h("div.scrolling");
  const hasChanged = changeDetector();

  async function showStatus() {
    const status = await api("GET /api/overview");
    if (!hasChanged(status)) return;
    fill(alerts, alertsOf(status, showStatus));
    fill(tiles, tilesOf(status));
    fill(
      health,
      healthCard(t("Platforms"), status.adapters, t("No platform is set up"), "platforms"),
      healthCard(t("Model providers"), status.providers, t("No provider is set up"), "models"),
      status.processes.length > 0 && processesCard(status.processes),
    );
  }
  async function showCharts() {
    const activity = await api("GET /api/activity", { days });
    fill(charts, chartsOf(activity));
    fill(figures, tableOf(activity));
  }

  const [steps] = await Promise.all([firstSteps(signal), showStatus(), showCharts()]);
  poll(showStatus, 3, signal, (error) => {
    hasChanged(null);
    fill(alerts, problem(error.message));
    fill(tiles); // What they said may no longer be so.
    fill(health);
  });
  poll(showCharts, 60, signal);
  const spans = tabs(
    days,
    SPANS.map((count) => [count, t("{count} days", { count }), href("overview", count)]),
  );
  return [
    heading(t("Overview"), t("How the bot is doing.")),
    steps,
    alerts,
    tiles,
    health,
    h("div.subheading", h("h2", t("Activity")), spans),
    charts,
    h("details.card", h("summary", t("Exact figures")), figures),
  ];
}

function alertsOf({ store_problem, failing_plugins, set_aside, claim_codes }, showAgain) {
  const retry = async (id) => {
    await api("POST /api/set-aside/{id}/retry", { id });
    toast(t("It will be tried once more."));
    await showAgain();
  };
  const message = ({ id, text, chat, time, state }) =>
    row(
      text,
      note(chat, moment(time)),
      state === "retry" ? badge(t("Waiting"), "warn") : button(t("Try again"), () => retry(id)),
    );
  const renew = async () => {
    await api("POST /api/claim-codes");
    await showAgain();
  };
  const claim = ({ adapter, code }) =>
    row(h("code", `/claim ${code}`), note(adapter), button(t("New code"), renew));
  const failing = failing_plugins.map((id) => [" ", h("a", { href: href("plugins", id) }, id)]);
  return [
    store_problem && problem(store_problem),
    failing.length > 0 && problem([t("These plugins did not load:"), failing]),
    claim_codes.length > 0 &&
      card(
        t("Become the admin"),
        note(t("These platforms have no admin. Send the bot this command there, in private.")),
        h("div.rows", claim_codes.map(claim)),
      ),
    set_aside.length > 0 &&
      card(
        t("Set aside"),
        note(t("The bot went down each time that it handled these.")),
        h("div.rows", set_aside.map(message)),
      ),
  ];
}

function tilesOf({ working, queued, set_aside }) {
  return [
    [t("Being answered"), working],
    [t("Queued"), queued.intake + queued.turns],
    [t("Waiting to be sent"), queued.outbox],
    [t("Set aside"), set_aside.length],
  ].map(([label, count]) => h("div.card.tile", h("div.note", label), h("div.figure", amount(count))));
}

function healthCard(title, items, none, tab) {
  const one = ({ name, type, state, error }) =>
    row(
      [name, " ", type !== name && h("span.note", type)],
      error && h("div.note.bad", reason(error)),
      stateBadge(state),
    );
  const add = h("a.button", { href: href("settings", tab) }, t("Add one"));
  return card(title, items.length ? h("div.rows", items.map(one)) : empty(none, null, add));
}

function processesCard(processes) {
  const parts = {
    version: t("It runs another version of Roost."),
    configuration: t("Its configuration differs."),
    plugins: t("Its plugins differ."),
    token: t("Its web token differs."),
  };
  const one = ({ name, is_this_one, adapters, runs_jobs, differs_in }) =>
    row(
      [name, " ", is_this_one && h("span.note", t("this one"))],
      [
        note([...adapters, ...(runs_jobs ? [t("Jobs")] : [])].join(", ") || t("Standing by")),
        differs_in.map((part) => h("div.note.bad", parts[part])),
      ],
      stateBadge("running"),
    );
  return card(t("Processes"), h("div.rows", processes.map(one)));
}

function chartsOf(days) {
  const sum = (of) => days.reduce((total, each) => total + of(each), 0);
  const [turns, tokens, cost] = [(d) => d.turns, (d) => d.input_tokens + d.output_tokens, (d) => d.cost];
  const mean = sum((d) => d.mean_ms * d.turns) / sum(turns) || 0;
  const share = Math.round((100 * sum((d) => d.cached_tokens)) / sum((d) => d.input_tokens));
  const tokensTitle = share ? t("Tokens, {share}% of the input cached", { share }) : t("Tokens");
  return [
    chart(t("Turns"), days, turns, amount, sum(turns), {
      part: (d) => d.failed,
      name: t("failed"),
      tone: "bad",
    }),
    chart(t("Mean time to answer"), days, (d) => d.mean_ms ?? 0, duration, mean),
    chart(tokensTitle, days, tokens, amount, sum(tokens), {
      part: (d) => d.output_tokens,
      name: t("output"),
      tone: "strong",
    }),
    chart(t("Cost"), days, cost, amount, sum(cost), {
      none: t("Give a provider its prices to see the cost."),
    }),
  ];
}

function tableOf(days) {
  const columns = [
    [t("Turns"), "turns"],
    [t("Failed"), "failed"],
    [t("Input tokens"), "input_tokens"],
    [t("Of those, cached"), "cached_tokens"],
    [t("Output tokens"), "output_tokens"],
    [t("Cost"), "cost"],
  ];
  const line = (title, some) => {
    const sum = (of) => some.reduce((total, each) => total + of(each), 0);
    const mean = sum((d) => d.mean_ms * d.turns) / sum((d) => d.turns);
    const cells = [...columns.map(([, key]) => exact(sum((d) => d[key]))), mean >= 0 ? duration(mean) : "–"];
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
      "div.slot",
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
