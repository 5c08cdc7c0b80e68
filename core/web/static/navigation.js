// The pages' addresses, and what each entry of the browser's history remembers for Back.
history.scrollRestoration = "manual";

export const href = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

export const refresh = () => dispatchEvent(new Event("refresh"));

export const recall = (key) => history.state?.[key];
export const remember = (key, value) => history.replaceState({ ...history.state, [key]: value }, "");

addEventListener("click", ({ target }) => target.closest("a") && remember("scroll", scrollY), true);
addEventListener("hashchange", ({ oldURL }) => recall("from") ?? remember("from", new URL(oldURL).hash));
