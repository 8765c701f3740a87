// Shows whom to face, what else is heard, and how pinna serve is doing.

import { drawCompass, drawDial } from "./compass.js";
import { badge, byId, degrees, html, hueOf, nowS, signed, whenChanged } from "./drawing.js";
import { TRACK_S, drawHistory } from "./history.js";
import { follow } from "./link.js";

const PAUSE_S = 0.6; // a shorter gap lies between two words
const KEPT_S = 3; // for which a source stays on the page after it was last heard

const STATES = {
  ok: ["Locating", "good"],
  silent: ["Silent", ""],
  unknown: ["Unknown direction", "doubt"],
  ambiguous: ["Several directions fit", "doubt"],
  no_mic: ["No microphone", "bad"],
  no_model: ["No model yet", "bad"],
  lost: ["Connection lost", "bad"],
  stalled: ["No answers", "bad"],
  late: ["Slow connection", "doubt"],
};
const EXPLANATIONS = {
  silent: "Nothing is heard, other than from ignored directions.",
  unknown: "There is sound, but it fits no direction. If speech from close by does not fit either, calibrate again.",
  ambiguous: "The microphone hears these directions alike. A talker who steps aside may settle it.",
};
const LINK_TROUBLES = {
  lost: "pinna serve has stopped, or cannot be reached. Start it, or check the network; this page keeps trying.",
  stalled: "pinna serve is running, but no sound reaches it. If that lasts, plug the microphone in again or restart it.",
  late: "Answers arrive too late to be shown. Use a faster link, or give the machine less to do.",
};
const PARTS = { mic: "Microphone", model: "Model", calibration: "Calibration" };

let track = []; // of {timeS, deg, id, distanceM, kind}, oldest first
let frame = { lowest_deg: 0, ignored: [] };
const recent = new Map(); // by id: the sources heard lately, each with its heardS

function stateOf(line, troubles) {
  const [words, style] = STATES[line.status];
  if (line.other_mic && style !== "bad") return ["Wrong microphone", "bad"];
  return [words, troubles.length && style !== "bad" ? "doubt" : style];
}

function troubleOf({ part, message }) {
  return `${PARTS[part] ?? part}: ${message}`;
}

function drawService(line, conditions) {
  const troubles = conditions.filter(({ ok }) => !ok).map(troubleOf);
  if (line.status in LINK_TROUBLES) troubles.push(LINK_TROUBLES[line.status]);
  document.body.classList.toggle("offline", line.status in LINK_TROUBLES);
  whenChanged("state", stateOf(line, troubles), ([textContent, className]) =>
    Object.assign(byId("state"), { textContent, className }),
  );
  whenChanged("troubles", troubles, () => byId("troubles").replaceChildren(...troubles.map((text) => html("li", {}, text))));
  const row = ({ part, ok, message }) =>
    html("div", {}, html("dt", {}, part), html("dd", { className: ok ? "" : "trouble" }, message));
  whenChanged("conditions", conditions, () => byId("conditions").replaceChildren(...conditions.map(row)));
  byId("level").textContent = line.level_dbfs === null ? "–" : `${signed(line.level_dbfs, 0)} dBFS`;
  byId("meter").value = line.level_dbfs ?? byId("meter").min;
}

function remember({ status, sources, talker }) {
  if (STATES[status][1] === "bad" || status in LINK_TROUBLES) recent.clear();
  for (const source of sources) recent.set(source.id, { ...source, heardS: nowS() });
  if (talker) recent.set(talker.id, { kind: "speech", heardS: -Infinity, ...recent.get(talker.id), ...talker });
  if (talker?.speaking) recent.get(talker.id).heardS = nowS();
  for (const [id, { heardS }] of recent) if (id !== talker?.id && nowS() - heardS > KEPT_S) recent.delete(id);
}

const unbroken = (words) => words.replaceAll(" ", "\u00a0");
const plusMinus = (sigmaDeg) => `± ${Math.max(sigmaDeg, 0.01).toFixed(sigmaDeg < 1 ? 2 : 1)}°`;
const elevation = (deg) => (deg === null ? "" : `${Math.abs(deg).toFixed(0)}° ${deg <= -0.5 ? "down" : "up"}`);

// In the order of their ids, so that no row changes places.
function recentSources(talker) {
  const described = (source) => {
    const { id, kind, elevation_deg, distance_m, level_dbfs, heardS } = source;
    const paused = nowS() - heardS > PAUSE_S;
    const level = paused ? "in a pause" : level_dbfs !== undefined && `${signed(level_dbfs, 0)} dBFS`;
    const facts = [elevation(elevation_deg), distance_m && `${distance_m.toFixed(1)} m`, kind, level];
    return { ...source, name: `${id}`, style: hueOf(id), isTalker: id === talker?.id, paused, facts };
  };
  return [...recent.values()].sort((a, b) => a.id - b.id).map(described);
}

const candidatesOf = ({ candidates = [] }) =>
  candidates.map((candidate, index) => ({
    ...candidate,
    name: "AB"[index],
    style: "candidate",
    facts: [`${Math.round(100 * candidate.probability)}% likely`],
  }));

function drawTalker(talker, isListening) {
  if (talker) {
    const words = ["Talker", elevation(talker.elevation_deg), talker.paused && "in a pause"];
    byId("whose").replaceChildren(badge(talker.name, talker.style), words.filter(Boolean).join(", "));
  } else {
    byId("whose").textContent = isListening ? "Nobody to face" : "\u00a0";
  }
  byId("azimuth").textContent = talker ? degrees(talker.azimuth_deg, frame.lowest_deg, 1) : "–";
  byId("sigma").textContent = talker ? plusMinus(talker.sigma_deg) : "";
}

function drawList(directions, status) {
  const row = ({ azimuth_deg, sigma_deg, name, style, paused, facts }) => {
    const words = [`${degrees(azimuth_deg, frame.lowest_deg, 1)} ${plusMinus(sigma_deg)}`, ...facts.filter(Boolean)];
    const text = html("span", {}, words.map(unbroken).join(", "));
    return html("li", { className: paused ? "faint" : "" }, badge(name, style), text);
  };
  const explained = status in EXPLANATIONS && (status === "ambiguous" || !directions.length);
  const explanation = explained ? [html("li", { className: "faint" }, EXPLANATIONS[status])] : [];
  byId("sources").replaceChildren(...directions.map(row), ...explanation);
  byId("key-candidates").hidden = status !== "ambiguous";
}

function draw({ line, likelihood, conditions }) {
  remember(line);
  const directions = [...recentSources(line.talker), ...candidatesOf(line)];
  const inBriefPause = ["silent", "unknown"].includes(line.status) && directions.some(({ heardS }) => nowS() - heardS < KEPT_S);
  track = track.filter(({ timeS }) => nowS() - timeS <= TRACK_S);
  whenChanged("frame", frame, drawDial);
  drawService(inBriefPause ? { ...line, status: "ok" } : line, conditions);
  drawTalker(directions.find(({ isTalker }) => isTalker), line.status === "ok" || line.status in EXPLANATIONS);
  drawList(directions, line.status);
  drawCompass(directions, likelihood, track);
  drawHistory(track, frame.lowest_deg);
}

// A service that has restarted remembers less than the page does, so the page keeps what is older.
async function fetchTrack() {
  const past = await fetch("track").then((response) => response.json()).catch(() => []); // then it merely starts now
  const now = nowS();
  const told = past.map(([ageS, deg, id, distanceM, kind]) => ({ timeS: now - ageS, deg, id, distanceM, kind }));
  if (told.length) track = [...track.filter(({ timeS }) => timeS < told[0].timeS), ...told];
}

// A browser slows a hidden tab down, which leaves gaps in its track.
document.addEventListener("visibilitychange", () => document.hidden || fetchTrack());

follow({
  onOpen: fetchTrack,
  onView(view) {
    const { sources, talker } = view.line;
    // Ignored sectors turn with a head, while the compass stays with the room.
    frame = view.conditions.some(({ part }) => part === "yaw") ? { ...view.frame, ignored: [] } : view.frame;
    for (const { azimuth_deg, id, distance_m, kind = "talker" } of talker ? [talker, ...sources] : sources)
      track.push({ timeS: nowS(), deg: azimuth_deg, id, distanceM: distance_m, kind });
    draw(view);
  },
  onLoss: (status) => draw({ line: { status, level_dbfs: null, sources: [] }, likelihood: [], conditions: [] }),
});
