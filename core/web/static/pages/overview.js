// How the bot is doing.
import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { amount, moment } from "../format.js";
import { reason, t } from "../i18n.js";
import { href } from "../navigation.js";
import { changeDetector, poll } from "../polling.js";
import { stateBadge } from "../states.js";
import { badge, button, card, empty, heading, note, problem, row, rowsOr, tabs, toast } from "../ui.js";
import { chartsOf, tableOf } from "./overview/activity.js";
import { firstSteps } from "./overview/first-steps.js";

const SPANS = ["7", "14", "30", "90"];

export default async function overview([span], signal) {
  const days = SPANS.includes(span) ? span : "14";
  const [alerts, tiles, health, charts] = [
    h("div.stack"),
    h("div.tiles"),
    h("div.columns"),
    h("div.columns"),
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
  return card(title, rowsOr(items.map(one), empty(none, null, add)));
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
