// Looks words up in the catalogue.

import { WORDS } from "../words.js";

export let language = navigator.language.startsWith("zh") ? "zh" : "en";

export function setLanguage(chosen) {
  document.documentElement.lang = language = chosen;
}

export function t(key, values = {}) {
  return WORDS[key][language === "zh" ? 1 : 0].replace(/{(\w+)}/g, (_, name) => values[name]);
}

/** The word for a value from the gateway, which may be newer than the catalogue. */
export const term = (family, value) => (WORDS[`${family}.${value}`] ? t(`${family}.${value}`) : value);

/** Every value of a family, each with its word. */
export function terms(family) {
  const keys = Object.keys(WORDS).filter((key) => key.startsWith(`${family}.`));
  return keys.map((key) => [key.slice(family.length + 1), t(key)]);
}
