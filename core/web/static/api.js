// The JSON API. Every address is relative to the page, so nothing can send a request elsewhere.
import { reason, t } from "./i18n.js";

class ApiError extends Error {
  constructor(message, status) {
    super(reason(message));
    this.status = status;
  }
}

function address(route, values = {}) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value));
  const path = route.replace(/\{(\w+)\}/g, (_, key) => {
    query.delete(key);
    return encodeURIComponent(values[key]);
  });
  return `.${path}${query.size ? "?" : ""}${query}`;
}

/** `api("GET /api/turns/{id}", { id })`. Values that the path does not use become the query. */
export async function api(route, values, body) {
  const [method, path] = route.split(" ");
  const isFile = body instanceof Blob;
  const request = {
    method,
    body: isFile ? body : JSON.stringify(body),
    headers: { "Content-Type": isFile ? body.type : "application/json" },
  };
  const response = await fetch(address(path, values), request).catch(() => {
    throw new ApiError(t("The bot cannot be reached. Check that it is running."), 0);
  });
  if (response.ok) return response.json();
  if (response.status === 401 && path.startsWith("/api/")) dispatchEvent(new Event("loggedout"));
  const answer = await response.json().catch(() => ({ error: `${response.status} ${response.statusText}` }));
  throw new ApiError(answer.error, response.status);
}

/** The address of a GET route, for a link or a picture. */
export const linkTo = (route, values) => address(route.split(" ")[1], values);

/** Follow a feed until `signal` aborts. Each connection starts over with what the feed remembers. */
export function follow(route, values, signal, { onitems, onstate }) {
  if (signal.aborted) return;
  const source = new EventSource(linkTo(route, values));
  const close = () => source.close();
  let isFirst = true;
  source.onmessage = (event) => {
    onstate(true);
    onitems(JSON.parse(event.data), isFirst);
    isFirst = false;
  };
  source.onerror = () => {
    close();
    signal.removeEventListener("abort", close);
    onstate(false);
    api("GET /api/session").catch(() => {}); // An EventSource does not say whether the answer was 401.
    setTimeout(() => follow(route, values, signal, { onitems, onstate }), 2000);
  };
  signal.addEventListener("abort", close);
}
