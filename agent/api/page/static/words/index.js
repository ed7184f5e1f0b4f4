// The page's language, and numbers and times written in it.

import en from "./en.js";
import zh from "./zh.js";
import zhCodes from "./zh-codes.js";

const preferred = navigator.languages.find((tag) => /^(zh|en)\b/i.test(tag)) ?? "en";
const isChinese = /^zh/i.test(preferred);
const UNITS = { day: 86_400_000, hour: 3_600_000, minute: 60_000 };

export const language = isChinese ? "zh-CN" : preferred;
export const t = isChinese ? zh : en;

/** For names that come from outside, which may be "constructor". */
export const entryOf = (table, name) => (Object.hasOwn(table, name) ? table[name] : undefined);

/** The server's words in the page's language. `codes` are separated by spaces, and belong to one `kind`. */
export function translated(kind, codes, english) {
  const entries = (codes ?? "").split(" ").map((code) => entryOf(zhCodes[kind], code));
  if (!isChinese || !entries.every(Boolean)) return english;
  return entries.map((entry) => (typeof entry === "function" ? entry(english) : entry)).join("");
}

export const count = (number) => number.toLocaleString(language, { maximumFractionDigits: 1 });
export const moment = (time) =>
  new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });

export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${count(bytes / 1024)} KB` : `${count(bytes / 1024 ** 2)} MB`;
}

export function ago(time) {
  const passed = Date.now() - Date.parse(time);
  if (passed > 7 * UNITS.day) return new Date(time).toLocaleDateString(language, { dateStyle: "medium" });
  const unit = Object.keys(UNITS).find((name) => passed >= UNITS[name]);
  return unit
    ? new Intl.RelativeTimeFormat(language).format(-Math.floor(passed / UNITS[unit]), unit)
    : t.justNow;
}
