// Draws the events of pinna serve. Text from the service goes into the page as text nodes only.

const STATES = {
  ok: "Locating",
  silent: "Silent",
  unknown: "Unknown direction",
  ambiguous: "Several directions fit",
  no_mic: "No microphone",
  no_model: "No model yet",
  lost: "Connection lost",
};
const NO_ANSWER = { azimuth_deg: null, sigma_deg: null, level_dbfs: null };
const LOST_AFTER_MS = 3000; // there is a line at least every second
const RETRY_MS = 1000;
const TRACK_S = 60;
const RIM = 100; // radii, in the compass's units
const RING = 55;

const byId = (id) => document.getElementById(id);
const nowS = () => performance.now() / 1000;
const signed = (number, digits) => number.toFixed(digits).replace("-", "−");
const halfTurn = (deg) => deg - 360 * Math.ceil((deg - 180) / 360); // the same direction in (-180, 180]

let track = []; // of [time in s, azimuth in degrees]
let negativeAngles = false; // whether the service counts from -180 or from 0
let shownConditions = "";

function svg(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

// Seen from above, with zero at the top and angles growing counter-clockwise.
function point(deg, radius) {
  const rad = (deg * Math.PI) / 180;
  return [-radius * Math.sin(rad), -radius * Math.cos(rad)].map((value) => value.toFixed(2));
}

const ray = (deg, from = 0) => `M${point(deg, from)}L${point(deg, RIM)}`;

function drawDial() {
  const parts = [svg("circle", { r: RIM }), svg("circle", { r: RING })];
  for (let deg = 0; deg < 360; deg += 10) {
    parts.push(svg("path", { d: ray(deg, RIM - (deg % 30 ? 3 : 7)) }));
    const [x, y] = point(deg, RIM + 13);
    if (deg % 30 === 0) parts.push(svg("text", { x, y }, `${signed(negativeAngles ? halfTurn(deg) : deg, 0)}°`));
  }
  byId("dial").replaceChildren(...parts);
}

function wedge(deg, halfWidthDeg) {
  const half = Math.min(halfWidthDeg, 90);
  return `M0,0L${point(deg - half, RIM)}A${RIM},${RIM} 0 0 0 ${point(deg + half, RIM)}Z`;
}

function ring(percents) {
  const outline = (height) => `M${percents.map((p, deg) => point(deg, RING + (height * p) / 100)).join("L")}Z`;
  return percents.some((p) => p > 0) ? outline(RIM - RING - 8) + outline(0) : "";
}

function drawCompass(line, likelihood) {
  const ok = line.status === "ok";
  byId("azimuth").textContent = ok ? `${signed(line.azimuth_deg, 1)}°` : "–";
  byId("sigma").textContent = ok ? `± ${Math.max(line.sigma_deg, 0.01).toFixed(2)}°` : "";
  byId("needle").setAttribute("d", ok ? ray(line.azimuth_deg) : "");
  byId("spread").setAttribute("d", ok ? wedge(line.azimuth_deg, 2 * line.sigma_deg) : "");
  byId("candidates").setAttribute("d", (line.candidates ?? []).map((c) => ray(c.azimuth_deg)).join(""));
  byId("likelihood").setAttribute("d", ring(likelihood));
}

function drawTrack() {
  const { width, height } = byId("history").getBoundingClientRect();
  const lowestDeg = negativeAngles ? -180 : 0;
  const x = (ageS) => (width - 14 - ((width - 60) * ageS) / TRACK_S).toFixed(1);
  const y = (deg) => (height - 26 - ((height - 34) * (deg - lowestDeg)) / 360).toFixed(1);
  const parts = [];
  for (let deg = lowestDeg; deg <= lowestDeg + 360; deg += 90) {
    parts.push(svg("path", { d: `M${x(TRACK_S)},${y(deg)}H${x(0)}` }));
    parts.push(svg("text", { x: 20, y: y(deg) }, `${signed(deg, 0)}°`));
  }
  for (let ageS = 0; ageS <= TRACK_S; ageS += 15)
    parts.push(svg("text", { x: x(ageS), y: height - 8 }, ageS ? `−${ageS} s` : "now"));
  byId("axes").replaceChildren(...parts);
  const now = nowS();
  track = track.filter(([timeS]) => now - timeS <= TRACK_S);
  const dots = track.map(([timeS, deg]) => `M${x(now - timeS)},${y(negativeAngles ? halfTurn(deg) : deg % 360)}h0`);
  byId("track").setAttribute("d", dots.join(""));
}

// Left alone while nothing changes, so that a message can be selected and copied.
function drawConditions(conditions) {
  if (JSON.stringify(conditions) === shownConditions) return;
  shownConditions = JSON.stringify(conditions);
  const item = (name, properties) => Object.assign(document.createElement(name), properties);
  const rows = conditions.flatMap(({ part, ok, message }) => [
    item("dt", { textContent: part }),
    item("dd", { textContent: message, className: ok ? "" : "trouble" }),
  ]);
  byId("conditions").replaceChildren(...rows);
}

function draw({ line, likelihood, conditions }) {
  if (!negativeAngles && track.some(([, deg]) => deg < 0)) {
    negativeAngles = true;
    drawDial();
  }
  if (document.body.dataset.state !== line.status) byId("state").textContent = STATES[line.status];
  document.body.dataset.state = line.status;
  byId("level").textContent = line.level_dbfs === null ? "–" : `${signed(line.level_dbfs, 0)} dBFS`;
  byId("meter").value = line.level_dbfs ?? byId("meter").min;
  drawCompass(line, likelihood);
  drawTrack();
  drawConditions(conditions);
}

async function fetchTrack() {
  const past = await (await fetch("track")).json();
  track = past.map(([ageS, deg]) => [nowS() - ageS, deg]);
}

// A cable that is pulled raises no error, so silence counts as a loss too.
function connect() {
  const events = new EventSource("events");
  let deadline;
  function lose() {
    clearTimeout(deadline);
    events.close();
    draw({ line: { ...NO_ANSWER, status: "lost" }, likelihood: [], conditions: [] });
    setTimeout(connect, RETRY_MS);
  }
  deadline = setTimeout(lose, LOST_AFTER_MS);
  events.onerror = lose;
  events.onopen = () => fetchTrack().catch(() => {}); // without it the track merely starts now
  events.onmessage = ({ data }) => {
    clearTimeout(deadline);
    deadline = setTimeout(lose, LOST_AFTER_MS);
    const event = JSON.parse(data);
    if (event.line.status === "ok") track.push([nowS(), event.line.azimuth_deg]);
    draw(event);
  };
}

drawDial();
drawTrack();
connect();
