// The evidence for the chosen antibody.

const LAYERS = {
  native: { name: "Not called", style: { fill: palette.native_light } },
  called: { name: "Called positive", style: { fill: palette.native } },
  controls: { name: data.controlName, style: { fill: "none", stroke: palette.control, "stroke-width": 1.6 } },
  fitted: { name: "Background fitted to the controls", style: { fill: "none", stroke: palette.control, "stroke-width": 1.2, "stroke-dasharray": "1.5 2" } },
  expected: { name: "Background expected in native cells", style: { fill: "none", stroke: palette.ink, "stroke-width": 1.2, "stroke-dasharray": "4 3" } },
};
const CUTOFF = { stroke: palette.ink, "stroke-width": 1.2 };

const pooled = (samples) => samples[0].map((_, bin) => sum(samples.map((bins) => bins[bin])));

// Each layer is [its name in LAYERS, its cells in each bin, the cells that it is a share of].
function histogram(layers, edges, ticks, { title, height, cutoff = null }) {
  const [span, floor] = [[10, 330], height - (title ? 38 : 22)];
  const x = linear([edges[0], edges.at(-1)], span);
  const drawn = layers
    .filter(([, , whole]) => whole > 0)
    .map(([name, cells, whole]) => [name, edges.slice(1).map((edge, i) => Math.sqrt(Math.max(cells[i], 0) / whole / (edge - edges[i])))]);
  const y = linear([0, Math.max(1e-9, ...drawn.flatMap(([, heights]) => heights))], [floor, 8]);
  const paths = drawn.map(([name, heights]) => {
    const steps = `M${span[0]} ${floor}${heights.map((value, i) => `V${y(value)}H${x(edges[i + 1])}`).join("")}V${floor}`;
    const curve = `M${heights.map((value, i) => `${x((edges[i] + edges[i + 1]) / 2)} ${y(value)}`).join("L")}`;
    return svg("path", { class: name, d: LAYERS[name].style["stroke-dasharray"] ? curve : steps, ...LAYERS[name].style });
  });
  const at = x(Math.log10(cutoff + 0.5));
  if (cutoff !== null && at <= span[1]) paths.push(line(at, 2, at, floor, { class: "cutoff", ...CUTOFF }));
  return svg("svg", { viewBox: `0 0 340 ${height}`, role: "img" }, ...paths, ...bottomAxis(ticks, x, span, floor, title ?? ""));
}

function countHistogram(bins, edges, options) {
  const layers = [
    ["native", bins.native, sum(bins.native)],
    ["called", bins.called, sum(bins.native)],
    ["controls", bins.controls, sum(bins.controls)],
    ["fitted", bins.null_controls, sum(bins.null_controls)],
    ["expected", bins.null_native, sum(bins.null_native) > 0 ? sum(bins.native) : 0],
  ];
  return histogram(layers, edges, countTicks(0, edges.at(-1)), options);
}

function pvalueHistogram({ pvalues_native: native, pvalues_controls: controls }) {
  const edges = [0, ...native.map((_, i) => (i + 1) / native.length)];
  const layers = [["native", native, sum(native)], ["controls", controls, sum(controls)], ["expected", native.map(() => 1), native.length]];
  return histogram(layers, edges, evenTicks(0, 1), { title: "p-value", height: 200 });
}

function labelBars(labels) {
  const rows = [...labels].sort((a, b) => b[1] - a[1]).flatMap(([name, share, text]) => [
    html("span", { title: name }, name),
    html("i", { style: `width:${100 * share}%` }),
    html("span", { class: "number" }, text),
  ]);
  return html("div", { class: "by-label" }, ...rows);
}

const panel = (title, remark, plot) => html("div", {}, html("h4", {}, title, html("span", {}, remark)), plot);
const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
const cutoffText = (cutoff) => (cutoff === null ? "" : `, cut-off ${cutoff.toLocaleString("en")}`);

let chosenAntibody;

async function showAntibody(index) {
  chosenAntibody = index;
  const { bins, samples, labels, facts } = await marker(index);
  if (chosenAntibody !== index) return;
  const all = mapValues(bins, pooled);
  const last = Math.max(8, all.native.findLastIndex((cells, i) => cells + all.controls[i] > 0));
  const edges = data.positions.slice(0, last + 2);
  const single = samples.length === 1;
  const cutoff = single ? samples[0].cutoff : null;

  const plots = [
    panel(single ? "Counts" : "All samples", single ? samples[0].summary + cutoffText(cutoff) : "", countHistogram(all, edges, { title: data.countName, height: 200, cutoff })),
    panel("p-values", "", pvalueHistogram(all)),
  ];
  if (labels.length) plots.push(panel(`Positive by ${data.labelName}`, "", labelBars(labels)));
  const bySample = samples.map(({ summary, cutoff }, s) =>
    panel(data.samples[s], summary + cutoffText(cutoff), countHistogram(mapValues(bins, (rows) => rows[s]), edges, { height: 120, cutoff })),
  );
  const key = Object.entries(LAYERS).filter(([name]) => plots[0].querySelector(`.${name}`));

  byId("antibody-name").textContent = data.markers[index].name;
  byId("antibody-facts").replaceChildren(...facts.flatMap(([name, text]) => [html("dt", {}, name), html("dd", {}, text)]));
  byId("antibody-key").replaceChildren(...key.map(([, { name, style }]) => keyEntry(name, style)), keyEntry("Cut-off", CUTOFF));
  byId("antibody-plots").replaceChildren(...plots);
  byId("antibody-samples").replaceChildren(...(single ? [] : bySample));
  document.querySelector("tr[aria-current]")?.removeAttribute("aria-current");
  document.querySelector(`tr[data-antibody="${index}"]`).setAttribute("aria-current", "true");
}

if (byId("antibody")) {
  document.addEventListener("click", async (event) => {
    const chosen = event.target.closest("[data-antibody]");
    if (!chosen) return;
    await showAntibody(Number(chosen.dataset.antibody));
    if (chosen.matches("tr")) byId("antibody-key").scrollIntoView({ block: "nearest" });
  });
  showAntibody(data.first[0]);
}
