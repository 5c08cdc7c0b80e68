// `PluginPageContext`, through which a plugin's page reaches its own routes. The login's cookie admits it.
(() => {
  const [, , , plugin, ...route] = location.pathname.split("/");
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const context = () => ({
    pluginId: decodeURIComponent(plugin),
    pageRoute: route.filter(Boolean).join("/"),
    isDark: dark.matches,
    locale: navigator.language.slice(0, 2),
  });
  const address = (kind, path) => `/${kind}/plugin/${plugin}/${path.replace(/^\//, "")}`;
  const ask = async (path, options) => (await fetch(address("api", path), options)).json();
  const socketAddress = (path) => location.origin.replace("http", "ws") + address("ws", path);
  const listen = (listener) => {
    dark.addEventListener("change", listener);
    return () => dark.removeEventListener("change", listener);
  };
  const paint = () => (document.documentElement.dataset.theme = dark.matches ? "dark" : "light");

  paint();
  listen(paint);
  window.PluginPageContext = {
    ready: async () => context(),
    getContext: context,
    onContext(handler) {
      queueMicrotask(() => handler(context()));
      return listen(() => handler(context()));
    },
    onThemeChange: (handler) => listen(() => handler(dark.matches)),
    getToken: () => null,
    buildWsUrl: socketAddress,
    createWebSocket: (path, protocols = []) => new WebSocket(socketAddress(path), protocols),
    api: {
      get: (path, query) => ask(query ? `${path}?${new URLSearchParams(query)}` : path),
      post: (path, body = {}) =>
        ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) }),
      delete: (path) => ask(path, { method: "DELETE" }),
      upload(path, file, field = "file") {
        const body = new FormData();
        body.append(field, file);
        return ask(path, { method: "POST", body });
      },
    },
  };
})();
