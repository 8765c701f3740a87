// What the parts of the page share. Text from the service goes into the page as text nodes only.

const HUES = 6; // as many as page.css has

export const byId = (id) => document.getElementById(id);
export const nowS = () => performance.now() / 1000;
export const signed = (number, digits) => number.toFixed(digits).replace("-", "−");
export const hueOf = (id) => `hue${(Math.max(id ?? 1, 1) - 1) % HUES}`;

// The same direction in the 360 degrees that the service counts in. A robot's frame has 180 rather than -180.
export function inRange(deg, lowestDeg) {
  if (lowestDeg === -180) return deg - 360 * Math.ceil((deg - 180) / 360);
  return deg - 360 * Math.floor((deg - lowestDeg) / 360);
}

// Rounded first, so that 359.97 reads as 0.0.
export const degrees = (deg, lowestDeg, digits) => `${signed(inRange(Number(deg.toFixed(digits)), lowestDeg), digits)}°`;

// Leaves alone what has not changed, so that a message can be selected and a screen reader says it once.
const shown = new Map();
export function whenChanged(name, value, draw) {
  const text = JSON.stringify(value);
  if (shown.get(name) !== text) draw(value);
  shown.set(name, text);
}

export function html(name, properties, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

export const badge = (name, style) => html("b", { className: `tag ${style}` }, name);

export function svg(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

// A path of dots for each colour. placesOf gives the "x,y" of each dot that a point of the track makes.
export function dots(points, placesOf) {
  const paths = new Map();
  for (const point of points) {
    const hue = hueOf(point.id);
    paths.set(hue, (paths.get(hue) ?? "") + placesOf(point).map((place) => `M${place}h0`).join(""));
  }
  return [...paths].map(([hue, d]) => svg("path", { class: hue, d }));
}
