// The English text is the key of its translation.
const wanted = localStorage.getItem("roost-language") ?? navigator.language;
export const language = wanted.startsWith("zh") ? "zh" : "en";
const words = new Map(language === "zh" ? Object.entries((await import("./zh.js")).default) : []);
document.documentElement.lang = language === "zh" ? "zh-CN" : "en";

export function t(text, values = {}) {
  return (words.get(text) ?? text).replace(/\{(\w+)\}/g, (whole, key) => values[key] ?? whole);
}

const patternOf = (text) =>
  new RegExp(text.replace(/[.*+?^$()|[\]\\]/g, "\\$&").replaceAll("{}", "(.+?)"), "g");
const reasons = Object.entries(language === "zh" ? (await import("./zh-reasons.js")).default : {})
  .sort(([one], [other]) => other.length - one.length) // A short one may be a part of a long one.
  .map(([english, translated]) => [patternOf(english), translated]);

/** A text from the bot, which words its reasons in English. What is not known stays as it is. */
export const reason = (text) =>
  reasons.reduce((result, [english, translated]) => result.replaceAll(english, translated), text ?? "");

export function switchLanguage() {
  localStorage.setItem("roost-language", language === "zh" ? "en" : "zh");
  location.reload();
}
