// Each source's azimuth over the last minute, on a band that shows whom there was to face.

import { badge, byId, dots, html, hueOf, inRange, nowS, signed, svg, whenChanged } from "./drawing.js";

export const TRACK_S = 60;
const OVERLAP_DEG = 12; // the axis goes this far past both its ends, so that a source on the seam leaves a whole line

function drawKey(sources) {
  const entries = sources.map(([id, kind]) => html("li", {}, badge(id, hueOf(id)), kind));
  const band = html("li", {}, html("span", { className: "swatch band" }), "the talker");
  byId("history-key").replaceChildren(...entries, band);
}

export function drawHistory(track, lowestDeg) {
  const { width, height } = byId("history").getBoundingClientRect();
  const em = parseFloat(getComputedStyle(byId("history")).fontSize);
  const [left, right, top, bottom] = [3.6 * em, width - 1.8 * em, 0.3 * em, height - 1.5 * em];
  const [fromDeg, toDeg] = [lowestDeg - OVERLAP_DEG, lowestDeg + 360 + OVERLAP_DEG];
  const x = (ageS) => (right - ((right - left) * ageS) / TRACK_S).toFixed(1);
  const y = (deg) => (bottom - ((bottom - top) * (deg - fromDeg)) / (toDeg - fromDeg)).toFixed(1);
  const parts = [];
  for (let deg = 90 * Math.ceil(lowestDeg / 90); deg <= lowestDeg + 360; deg += 90) {
    parts.push(svg("path", { d: `M${left},${y(deg)}H${right}` }));
    parts.push(svg("text", { class: "degrees", x: left - 0.4 * em, y: y(deg) }, `${signed(deg + 0, 0)}°`));
  }
  for (let ageS = 0; ageS <= TRACK_S; ageS += right - left > 16 * em ? 15 : 30)
    parts.push(svg("text", { x: x(ageS), y: height - 0.7 * em }, ageS ? `−${ageS} s` : "now"));
  byId("axes").replaceChildren(...parts);
  const now = nowS();
  const placesOf = ({ timeS, deg }) =>
    [-360, 0, 360]
      .map((turn) => inRange(deg, lowestDeg) + turn)
      .filter((shown) => shown >= fromDeg && shown <= toDeg)
      .map((shown) => `${x(now - timeS)},${y(shown)}`);
  const heard = track.filter(({ kind }) => kind !== "talker");
  const latest = [...new Map(heard.map((point) => [point.id, point])).values()].sort((a, b) => a.id - b.id);
  // Colours come round again, so each track ends in its number.
  const label = ({ timeS, deg, id }) =>
    svg("text", { class: hueOf(id), x: x(now - timeS), dx: 0.5 * em, y: y(inRange(deg, lowestDeg)) }, id);
  byId("faced").replaceChildren(...dots(track.filter(({ kind }) => kind === "talker"), placesOf));
  byId("tracks").replaceChildren(...dots(heard, placesOf), ...latest.map(label));
  whenChanged("history-key", latest.map(({ id, kind }) => [id, kind]), drawKey);
}
