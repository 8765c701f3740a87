// The room from above, with zero at the top and angles growing counter-clockwise.

import { byId, degrees, dots, nowS, svg } from "./drawing.js";

const RIM = 100; // radii, in the compass's units
const RING = 76; // the likelihood lies outside it, and the talkers' places inside
const BADGE = 88;
const NEAREST_EDGE_M = 3;
const TRAIL_S = 10;

function point(deg, radius) {
  const rad = (deg * Math.PI) / 180;
  return [-radius * Math.sin(rad), -radius * Math.cos(rad)].map((value) => value.toFixed(2));
}

const ray = (deg, from, to) => `M${point(deg, from)}L${point(deg, to)}`;

function sector(fromDeg, widthDeg) {
  return `M0,0L${point(fromDeg, RIM)}A${RIM},${RIM} 0 ${Number(widthDeg > 180)} 0 ${point(fromDeg + widthDeg, RIM)}Z`;
}

function ring(percents) {
  const outline = (height) => `M${percents.map((p, deg) => point(deg, RING + (height * p) / 100)).join("L")}Z`;
  return percents.some((p) => p > 0) ? outline(RIM - RING - 2) + outline(0) : "";
}

export function drawDial({ lowest_deg, ignored }) {
  const parts = [svg("circle", { r: RIM }), svg("circle", { r: RING })];
  for (let deg = 0; deg < 360; deg += 10) {
    parts.push(svg("path", { d: ray(deg, RIM - (deg % 30 ? 3 : 7), RIM) }));
    const [x, y] = point(deg, RIM + 17);
    if (deg % 30 === 0) parts.push(svg("text", { x, y }, degrees(deg, lowest_deg, 0)));
  }
  byId("dial").replaceChildren(...parts);
  byId("ignored").setAttribute("d", ignored.map(([fromDeg, widthDeg]) => sector(fromDeg, widthDeg)).join(""));
  byId("key-ignored").hidden = !ignored.length;
}

function distanceRings(edgeM) {
  const parts = [];
  for (let stepM = Math.ceil(edgeM / 4), m = stepM; m <= edgeM; m += stepM) {
    const r = (RING * m) / edgeM;
    parts.push(svg("circle", { r }), svg("text", { x: 0, y: r - 5 }, `${m} m`));
  }
  return parts;
}

function mark({ azimuth_deg, sigma_deg, distance_m, name, style, isTalker, paused }, edgeM) {
  const halfDeg = Math.min(2 * sigma_deg, 90);
  const [x, y] = point(azimuth_deg, BADGE);
  const parts = [
    svg("path", { class: "spread", d: sector(azimuth_deg - halfDeg, 2 * halfDeg) }),
    svg("path", { class: "needle", d: ray(azimuth_deg, 0, RIM) }),
  ];
  if (distance_m) {
    const [cx, cy] = point(azimuth_deg, (RING * distance_m) / edgeM);
    parts.push(svg("circle", { class: "place", cx, cy, r: 4 }));
  }
  if (name) parts.push(svg("circle", { class: "badge", cx: x, cy: y, r: 3.5 + 2 * name.length }), svg("text", { x, y }, name));
  const tip = `M${point(azimuth_deg, RIM)}L${point(azimuth_deg - 3, RIM + 8)}L${point(azimuth_deg + 3, RIM + 8)}Z`;
  const pointer = isTalker ? [svg("path", { class: "pointer", d: tip })] : [];
  return svg("g", { class: style }, svg("g", { class: paused ? "paused" : "" }, ...parts), ...pointer);
}

// The scale holds the whole last minute, so that it does not jump with each answer.
export function drawCompass(directions, likelihood, track) {
  const placed = track.filter(({ distanceM, kind }) => distanceM && kind !== "talker");
  const edgeM = Math.ceil(Math.max(NEAREST_EDGE_M, ...placed.map(({ distanceM }) => distanceM)));
  const trail = placed.filter(({ timeS }) => nowS() - timeS < TRAIL_S);
  byId("likelihood").setAttribute("d", ring(likelihood));
  byId("distances").replaceChildren(...(placed.length ? distanceRings(edgeM) : []));
  byId("trails").replaceChildren(...dots(trail, ({ deg, distanceM }) => [point(deg, (RING * distanceM) / edgeM)]));
  byId("marks").replaceChildren(...directions.map((direction) => mark(direction, edgeM)));
  byId("key-places").hidden = !placed.length;
}
