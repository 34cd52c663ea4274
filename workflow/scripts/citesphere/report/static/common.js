// Shared by the other scripts. Users' text only ever enters the page as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const { palette } = data;
const byId = (id) => document.getElementById(id);
const sum = (values) => values.reduce((total, value) => total + value, 0);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

function marker(index) {
  return (data.markers[index].values ??= unpack(data.markers[index].packed));
}

function linear([low, high], [start, end]) {
  return (value) => start + ((value - low) / (high - low || 1)) * (end - start);
}

// Ticks are pairs of position and text.
function countTicks(low, high) {
  return [0, 3, 10, 30, 100, 300, 1e3, 1e4, 1e5, 1e6]
    .filter((count) => high - low < 2.5 || ![3, 30, 300].includes(count))
    .map((count) => [Math.log10(count + 1), count >= 1000 ? `${count / 1000}k` : `${count}`])
    .filter(([position]) => low <= position && position <= high);
}

function evenTicks(low, high) {
  const rough = (high - low || 1) / 6;
  const step = [1, 2, 5, 10].map((unit) => unit * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) ticks.push([n * step, `${+(n * step).toPrecision(6)}`]);
  return ticks;
}

function line(x1, y1, x2, y2, style = { stroke: palette.grey }) {
  return svg("line", { x1, y1, x2, y2, ...style });
}

function bottomAxis(ticks, x, [start, end], y, title) {
  const marks = ticks.flatMap(([at, text]) => [line(x(at), y, x(at), y + 4), svg("text", { x: x(at), y: y + 17 }, text)]);
  return [line(start, y, end, y), ...marks, svg("text", { x: (start + end) / 2, y: y + 34 }, title)];
}

// A style with a fill is drawn as a patch, and any other as a line.
function keyEntry(text, style) {
  const sample = style.stroke ? line(0, 7, 18, 7, style) : svg("rect", { x: 3, y: 1, width: 12, height: 12, rx: 2, ...style });
  return html("span", {}, svg("svg", { width: 18, height: 14 }, sample), text);
}
