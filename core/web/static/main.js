// The frame around the pages: logging in, the menu, and which page an address shows.
import { api } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { form, labelled } from "./forms.js";
import { language, switchLanguage, t } from "./i18n.js";
import { href, recall } from "./navigation.js";
import { button, card, empty, heading, iconButton, problem } from "./ui.js";

const PAGES = new Map([
  ["overview", t("Overview")],
  ["chat", t("Chat")],
  ["plugins", t("Plugins")],
  ["tools", t("Tools")],
  ["conversations", t("Conversations")],
  ["settings", t("Settings")],
  ["logs", t("Logs")],
]);

const app = document.getElementById("app");
const main = h("main", { tabindex: -1 });
const menu = h("nav.menu", { "aria-label": t("Pages") });
const brand = () => h("div.brand", h("img", { src: "static/logo.svg", alt: "" }), "Roost");
const languageButton = () => button(language === "zh" ? "English" : "中文", switchLanguage, "quiet");
let visit = new AbortController();

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (localStorage.getItem("roost-theme") ?? system) === "dark" ? "light" : "dark";
  if (theme === system) localStorage.removeItem("roost-theme");
  else localStorage.setItem("roost-theme", theme);
  applyTheme();
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("roost-theme") ?? "";
}

function showLogin(failure) {
  visit.abort();
  if (app.querySelector(".login") && !failure) return;
  const token = h("input", {
    type: "password",
    id: "token",
    required: true,
    autocomplete: "current-password",
  });
  const advice = t(
    "It is in data/web-token, or under [web] in config.toml. Or run roost dashboard for a link that logs in.",
  );
  const content = [failure && problem(failure), labelled(t("Token"), token, advice)];
  const logIn = async () => {
    await api("POST /login", {}, { token: token.value });
    await start();
  };
  fill(app, h("main.login", h("div.card", brand(), form(content, t("Log in"), logIn, languageButton()))));
  token.focus();
}

async function logOut() {
  await api("DELETE /api/session");
  sessionStorage.clear();
  showLogin();
}

/** A page is a module whose default export takes the rest of the address, and returns what to show. */
async function showPage({ isNew }) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [asked, ...rest] = location.hash.slice(2).split("/");
  const name = PAGES.has(asked) ? asked : "overview";
  for (const link of menu.children) link.ariaCurrent = link.hash === href(name) ? "page" : null;
  document.title = `${PAGES.get(name)} · Roost`;
  main.ariaBusy = "true";
  let content;
  try {
    const page = await import(`./pages/${name}.js`);
    content = await page.default(rest.map(decodeURIComponent), signal);
  } catch (error) {
    const again = button(t("Try again"), () => showPage({}));
    content = [
      heading(PAGES.get(name)),
      card(null, empty(t("This page cannot be shown"), error.message, again)),
    ];
  }
  if (signal.aborted) return;
  fill(main, content).ariaBusy = null;
  main.dataset.page = name;
  if (!isNew) return;
  main.querySelector(".chooser [aria-current]")?.scrollIntoView({ block: "nearest" });
  for (const dialog of app.querySelectorAll("dialog")) dialog.close();
  scrollTo(0, recall("scroll") ?? 0);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

async function start() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  let failure;
  if (code) {
    history.replaceState(null, "", location.pathname);
    await api("POST /login", {}, { code }).catch((error) => (failure = error.message));
  }
  try {
    await api("GET /api/session");
  } catch (error) {
    return showLogin(error.status === 401 ? failure : error.message);
  }
  fill(
    menu,
    [...PAGES].map(([name, title]) => h("a", { href: href(name) }, icon(name), h("span", title))),
  );
  const extras = [
    languageButton(),
    iconButton("theme", t("Light or dark"), switchTheme),
    iconButton("leave", t("Log out"), logOut),
  ];
  fill(app, h("div.frame", h("aside", brand(), menu, h("div.extras", extras)), main));
  await showPage({ isNew: true });
}

addEventListener("hashchange", () =>
  main.isConnected && !location.hash.startsWith("#code=") ? showPage({ isNew: true }) : start(),
);
addEventListener("refresh", () => showPage({ isNew: false }));
addEventListener("loggedout", () => showLogin());
applyTheme();
start();
