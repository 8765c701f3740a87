// The stream of events from pinna serve. An event that has been held up on its way is never passed on.

import { nowS } from "./drawing.js";

const LOST_AFTER_MS = 3000; // there is a line at least every second, and a cable that is pulled raises no error
const RETRY_MS = 1000;
const LATE_S = 1.5;
const SLOW_FOR_S = 60; // after a delay, the page asks for one event a second for this long

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const events = (rest + chunk.value).split("\n\n");
    rest = events.pop();
    yield* events.map((event) => JSON.parse(event.slice("data: ".length)));
  }
}

// Returns why it ended: "crowded", "late" or "lost". The two clocks need not agree: an event's delay is measured from
// that of the quickest so far.
async function listen(slow, { onOpen, onEvent }) {
  const connection = new AbortController();
  let deadline = setTimeout(() => connection.abort(), LOST_AFTER_MS);
  try {
    const response = await fetch(slow ? "events?slow" : "events", { signal: connection.signal });
    if (!response.ok) return response.status === 503 ? "crowded" : "lost";
    onOpen();
    let quickestS = Infinity;
    for await (const event of eventsOf(response)) {
      clearTimeout(deadline);
      deadline = setTimeout(() => connection.abort(), LOST_AFTER_MS);
      quickestS = Math.min(quickestS, nowS() - event.clock_s);
      if (nowS() - event.clock_s - quickestS > LATE_S) return "late";
      onEvent(event);
      if (slow && nowS() > slow.untilS) return null;
    }
    return "lost";
  } catch {
    return "lost";
  } finally {
    clearTimeout(deadline);
    connection.abort();
  }
}

export async function follow(listeners) {
  for (let slow = null; ; ) {
    const ending = await listen(slow, listeners);
    if (ending === "late") slow = { untilS: nowS() + SLOW_FOR_S };
    if (!ending) slow = null;
    else listeners.onLoss(ending);
    await new Promise((resolve) => setTimeout(resolve, ending ? RETRY_MS : 0));
  }
}
