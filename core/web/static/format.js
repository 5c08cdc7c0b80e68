// Numbers and times, as the reader's language writes them.
import { language } from "./i18n.js";

const locale = navigator.language.startsWith(language) ? navigator.language : language;
const compact = new Intl.NumberFormat(locale, { notation: "compact", maximumSignificantDigits: 3 });
const moments = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });
const clocks = new Intl.DateTimeFormat(locale, { timeStyle: "medium", hourCycle: "h23" });
const days = new Intl.DateTimeFormat(locale, { month: "short", day: "numeric", timeZone: "UTC" });

export const amount = (number) => compact.format(number);
export const exact = (number) => number.toLocaleString(locale, { maximumFractionDigits: 6 });
export const size = (bytes) =>
  bytes >= 2 ** 20 ? `${(bytes / 2 ** 20).toFixed(1)} MB` : `${Math.ceil(bytes / 1024)} KB`;
export const moment = (seconds) => moments.format(seconds * 1000);
export const clock = (seconds) => clocks.format(seconds * 1000);
export const day = (text) => days.format(new Date(text));
export const duration = (ms) =>
  ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${+ms.toFixed(ms < 10 ? 1 : 0)} ms`;
