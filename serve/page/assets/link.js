// Asks pinna serve for its latest line, again and again. An answer that has been held up is never passed on.

const INTERVAL_MS = 100;
const LATE_MS = 1500;
const LOST_MS = 4000; // a cable that is pulled raises no error
const RETRY_MS = 1000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Gives {view}, or {loss} with the reason why there is none: "stalled" or "lost".
async function ask() {
  try {
    const response = await fetch("view", { cache: "no-store", signal: AbortSignal.timeout(LOST_MS) });
    return response.ok ? { view: await response.json() } : { loss: response.status === 503 ? "stalled" : "lost" };
  } catch {
    return { loss: "lost" };
  }
}

export async function follow({ onOpen, onView, onLoss }) {
  for (let open = false; ; ) {
    const interval = sleep(INTERVAL_MS);
    const answer = ask();
    const timely = await Promise.race([answer, sleep(LATE_MS)]);
    if (!timely && open) onLoss("late");
    const { view, loss } = await answer;
    if (view && !open) onOpen();
    open = !loss;
    if (view && timely) onView(view);
    else onLoss(loss ?? "late");
    await (loss ? sleep(RETRY_MS) : interval);
  }
}
