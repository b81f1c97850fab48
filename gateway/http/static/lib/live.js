// One stream of changes for the whole page. The gateway says what changed, and parts read it again.

import { pause, Refusal } from "./api.js";
import { t } from "./language.js";
import { toast } from "./widgets.js";

const listeners = new Set();
let source = null;
let warning = null;

export function connect() {
  source?.close();
  // A browser has only six connections to a host, so hidden tabs give theirs up.
  if (document.hidden) return;
  const opened = (source = new EventSource("/api/events"));
  opened.addEventListener("change", (event) => listeners.forEach((listener) => listener(JSON.parse(event.data))));
  opened.onopen = () => {
    warning = warning?.remove();
    listeners.forEach((listener) => listener(null));
  };
  opened.onerror = () => {
    warning ??= toast(t("reconnecting"), "warn", { stays: true });
    // It retries by itself unless it was answered with an error, as by a proxy.
    if (opened.readyState === EventSource.CLOSED) setTimeout(() => source === opened && connect(), 3000);
  };
}

document.addEventListener("visibilitychange", connect);

export const about = (what, id) => (change) => change.what === what && (id === undefined || change.id === id);

/**
 * Run `read` now, and again after each change that `concerns` it, until `signal` aborts.
 * Reads are at least `breath` milliseconds apart. Resolves after the first to a function that asks for another.
 */
export async function live(signal, concerns, read, { breath = 200 } = {}) {
  let isBusy = true;
  let isStale = false;
  async function again() {
    isStale = true;
    if (isBusy) return;
    for (isBusy = true; isStale && !signal.aborted; await pause(breath)) {
      isStale = false;
      // If the gateway is away, all is read again when it is back.
      await read().catch((error) => error instanceof Refusal && error.status !== 404 && toast(error.message, "bad"));
    }
    isBusy = false;
  }
  const listener = (change) => (!change || concerns(change)) && again();
  if (!signal.aborted) listeners.add(listener);
  signal.addEventListener("abort", () => listeners.delete(listener));
  await read();
  isBusy = false;
  if (isStale) again();
  return again;
}
