// Each source's azimuth over the last minute.

import { byId, dots, inRange, nowS, signed, svg } from "./drawing.js";

export const TRACK_S = 60;
const OVERLAP_DEG = 12; // the axis goes this far past both its ends, so that a source on the seam leaves a whole line

export function drawHistory(track, lowestDeg) {
  const { width, height } = byId("history").getBoundingClientRect();
  const em = parseFloat(getComputedStyle(byId("history")).fontSize);
  const [left, right, top, bottom] = [3.6 * em, width - 1.3 * em, 0.3 * em, height - 1.5 * em];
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
  byId("tracks").replaceChildren(...dots(track, placesOf));
}
