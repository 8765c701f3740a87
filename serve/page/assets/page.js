// Shows the events of pinna serve.

import { drawCompass, drawDial } from "./compass.js";
import { byId, degrees, html, hueOf, nowS, signed } from "./drawing.js";
import { TRACK_S, drawHistory } from "./history.js";
import { follow } from "./link.js";

const STATES = {
  ok: ["Locating", "good"],
  silent: ["Silent", ""],
  unknown: ["Unknown direction", "doubt"],
  ambiguous: ["Several directions fit", "doubt"],
  no_mic: ["No microphone", "bad"],
  no_model: ["No model yet", "bad"],
  lost: ["Connection lost", "bad"],
  crowded: ["Too many viewers", "bad"],
  late: ["Slow connection", "doubt"],
};
const LINK_TROUBLES = {
  lost: "pinna serve has stopped, or cannot be reached. Trying again.",
  crowded: "Close this page somewhere else. Trying again.",
  late: "Answers arrive too late to be shown. Asking for fewer of them.",
};
const PARTS = { mic: "Microphone", model: "Model", calibration: "Calibration" };

let track = []; // of {timeS, deg, id, distanceM}, oldest first
let frame = { lowest_deg: 0, ignored: [] };
const shown = new Map();

// Leaves alone what has not changed, so that a message can be selected and a screen reader says it once.
function whenChanged(name, value, draw) {
  const text = JSON.stringify(value);
  if (shown.get(name) !== text) draw(value);
  shown.set(name, text);
}

function stateOf(line, troubles) {
  const [words, style] = STATES[line.status];
  if (line.other_mic && style !== "bad") return ["Wrong microphone", "bad"];
  return [words, troubles.length && style !== "bad" ? "doubt" : style];
}

function drawService(line, conditions) {
  const troubles = conditions.filter(({ ok }) => !ok).map(({ part, message }) => `${PARTS[part] ?? part}: ${message}`);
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

// The sources that sound at once, or else the candidates for one sound.
function directionsOf({ sources, candidates = [] }) {
  const sourceFacts = ({ kind, distance_m, level_dbfs }) => [
    kind,
    distance_m && `${distance_m.toFixed(1)} m`,
    level_dbfs !== null && `${signed(level_dbfs, 0)} dBFS`,
  ];
  return [
    ...sources.map((source) => ({ ...source, name: `${source.id ?? ""}`, style: hueOf(source.id), facts: sourceFacts(source) })),
    ...candidates.map((candidate, index) => ({
      ...candidate,
      name: "ABCDEFGH"[index],
      style: "candidate",
      facts: [`${Math.round(100 * candidate.probability)}% likely`],
    })),
  ];
}

const unbroken = (words) => words.replaceAll(" ", "\u00a0");
const plusMinus = (sigmaDeg) => `± ${Math.max(sigmaDeg, 0.01).toFixed(sigmaDeg < 1 ? 2 : 1)}°`;

function drawAnswer(line, directions) {
  const ok = line.status === "ok";
  byId("azimuth").textContent = ok ? degrees(line.azimuth_deg, frame.lowest_deg, 1) : "–";
  byId("sigma").textContent = ok ? plusMinus(line.sigma_deg) : "";
  const row = ({ azimuth_deg, sigma_deg, name, style, facts }) => {
    const words = [`${degrees(azimuth_deg, frame.lowest_deg, 1)} ${plusMinus(sigma_deg)}`, ...facts.filter(Boolean)];
    return html("li", { className: style }, html("b", {}, name), html("span", {}, words.map(unbroken).join(", ")));
  };
  byId("sources").replaceChildren(...directions.map(row));
  byId("key-candidates").hidden = !line.candidates;
}

function draw({ line, likelihood, conditions }) {
  const directions = directionsOf(line);
  track = track.filter(({ timeS }) => nowS() - timeS <= TRACK_S);
  whenChanged("frame", frame, drawDial);
  drawService(line, conditions);
  drawAnswer(line, directions);
  drawCompass(directions, likelihood, track);
  drawHistory(track, frame.lowest_deg);
}

// A service that has restarted remembers less than the page does, so the page keeps what is older.
async function fetchTrack() {
  const past = await (await fetch("track")).json();
  const now = nowS();
  const told = past.map(([ageS, deg, id, distanceM]) => ({ timeS: now - ageS, deg, id, distanceM }));
  if (told.length) track = [...track.filter(({ timeS }) => timeS < told[0].timeS), ...told];
}

follow({
  onOpen: () => fetchTrack().catch(() => {}), // without it the track merely starts now
  onEvent(event) {
    frame = event.frame;
    for (const { azimuth_deg, id, distance_m } of event.line.sources)
      track.push({ timeS: nowS(), deg: azimuth_deg, id, distanceM: distance_m });
    draw(event);
  },
  onLoss: (status) => draw({ line: { status, level_dbfs: null, sources: [] }, likelihood: [], conditions: [] }),
});
