// The two-marker plot.

const PLOT = { width: 620, height: 540, across: [62, 610], up: [498, 10] };
const CALL_COLOURS = ["#B5B5B5", palette.categories[0], palette.categories[1], palette.categories[8]];

// The same scatter in [-0.5, 0.5) on every redraw.
const jitter = (cell, seed) => ((Math.abs(Math.sin(cell * 12.9898 + seed * 78.233)) * 43758.5453) % 1) - 0.5;

function markerAxis(name, values, view, side, cells) {
  if (view === "embedding") return { values: cells.embedding[side], title: `Embedding ${side + 1}` };
  if (values.score) return { values: values.score, title: `${name} score` };
  if (view === "expression") return { values: values.expression, title: `${name} expression (log10)` };
  const placed = values.counts.map((count, cell) => (count === null ? null : Math.log10(count + 1 + jitter(cell, side))));
  return { values: placed, title: `${name} counts`, counts: true };
}

// The range is that of all cells, so that it stays put when the sample changes.
function scaled(axis, span) {
  const known = axis.values.filter((value) => value !== null);
  const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const margin = 0.02 * (high - low || 1);
  return { ...axis, at: linear([low - margin, high + margin], span), ticks: axis.counts ? countTicks(low, high) : evenTicks(low, high) };
}

// Returns each cell's colour, and pairs of name and colour for the key.
function colouring(by, cells, names, [x, y]) {
  if (by === "label") return [cells.labelColour, data.keys.label];
  if (by === "sample") return [cells.sample.map((s) => data.sampleColours[s]), data.keys.sample];
  const colours = cells.control.map((control, cell) => (control ? palette.ink : CALL_COLOURS[x.positive[cell] + 2 * y.positive[cell]]));
  const key = CALL_COLOURS.map((colour, code) => [`${names[0]}${code & 1 ? "+" : "−"}  ${names[1]}${code & 2 ? "+" : "−"}`, colour]);
  return [colours, [...key, ["Control cells", palette.ink]]];
}

function scatter(shown, colours, x, y) {
  const canvas = html("canvas", { width: 2 * PLOT.width, height: 2 * PLOT.height });
  const pen = canvas.getContext("2d");
  const radius = shown.length > 6000 ? 2.4 : shown.length > 1500 ? 3.2 : 4.6;
  pen.globalAlpha = 0.7;
  for (const cell of shown) {
    pen.fillStyle = colours[cell];
    pen.beginPath();
    pen.arc(2 * x.at(x.values[cell]), 2 * y.at(y.values[cell]), radius, 0, 2 * Math.PI);
    pen.fill();
  }
  return canvas;
}

function frame(x, y) {
  const [left, [bottom, top]] = [PLOT.across[0], PLOT.up];
  const marks = y.ticks.flatMap(([at, text]) => [
    line(left - 4, y.at(at), left, y.at(at)),
    svg("text", { x: left - 7, y: y.at(at) + 4, style: "text-anchor:end" }, text),
  ]);
  return svg(
    "svg",
    { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": `${y.title} against ${x.title}` },
    ...bottomAxis(x.ticks, x.at, PLOT.across, bottom, x.title),
    line(left, bottom, left, top),
    ...marks,
    svg("text", { transform: `translate(14 ${(bottom + top) / 2}) rotate(-90)` }, y.title),
  );
}

function markerKey(key, shown, colours, cells) {
  const native = shown.filter((cell) => !cells.control[cell]);
  const present = new Set(shown.map((cell) => colours[cell]));
  return key
    .filter(([, colour]) => present.has(colour))
    .map(([name, colour]) => {
      const share = native.filter((cell) => colours[cell] === colour).length / native.length;
      return keyEntry(share > 0 ? `${name}: ${share < 0.001 ? "<0.1" : (100 * share).toFixed(1)}%` : name, { fill: colour });
    });
}

async function showMarkers(form) {
  const read = () => Object.fromEntries(new FormData(form));
  const choice = read();
  const [cells, ...pair] = await Promise.all([(data.unpacked ??= unpack(data.cells)), marker(choice.x), marker(choice.y)]);
  if (JSON.stringify(read()) !== JSON.stringify(choice)) return;
  const names = [choice.x, choice.y].map((index) => data.markers[index]).map(({ name, kind }) => (kind === "signature" ? `${name} signature` : name));
  const [x, y] = [PLOT.across, PLOT.up].map((span, side) => scaled(markerAxis(names[side], pair[side], choice.view, side, cells), span));
  const measured = (cell) => [x.values, y.values, ...pair.map((values) => values.counts ?? values.score)].every((values) => values[cell] !== null);
  const wanted = (cell) => (choice.controls || !cells.control[cell]) && (choice.sample === "" || cells.sample[cell] === Number(choice.sample));
  const shown = [...cells.sample.keys()].filter((cell) => wanted(cell) && measured(cell));
  const [colours, key] = colouring(choice.colour, cells, names, pair);

  byId("marker-plot").replaceChildren(scatter(shown, colours, x, y), frame(x, y));
  byId("marker-key").replaceChildren(...markerKey(key, shown, colours, cells));
  byId("marker-count").value = `Showing ${shown.length.toLocaleString("en")} cells.`;
}

function listMarkers(select, chosen) {
  for (const [kind, label] of [["antibody", "Antibodies"], ["signature", "RNA signatures"]]) {
    const own = [...data.markers.entries()].filter(([, entry]) => entry.kind === kind);
    own.sort(([, a], [, b]) => collator.compare(a.name, b.name));
    if (own.length) select.append(html("optgroup", { label }, ...own.map(([value, { name }]) => html("option", { value }, name))));
  }
  select.value = chosen;
}

if (byId("marker-form")) {
  const form = byId("marker-form");
  listMarkers(form.elements.x, data.first[0]);
  listMarkers(form.elements.y, data.first[1]);
  form.addEventListener("change", () => showMarkers(form));
  showMarkers(form);
}
