"use strict";
// Draws one cascade at a time. Users' text reaches the page through textContent only.
const byId = (id) => document.getElementById(id);
const cascades = JSON.parse(byId("cascades").textContent);
const [pick, treePick, clock, canvas, tip] = ["pick", "tree", "clock", "canvas", "tip"].map(byId);

const INK = "#1d2733";
const HIDDEN = -1;
const MARGIN = { left: 18, right: 18, top: 14, bottom: 48 };
// Each basis has its own colour, dash and marker, so that none depends on colour alone.
const BASES = [
  { name: "Recorded", colour: "#0072b2", dash: [], corners: 0 },
  { name: "Inferred", colour: "#d55e00", dash: [5, 3], corners: 4 },
  { name: "Fallback", colour: "#6b7683", dash: [1, 3], corners: 3 },
];
const UNITS = [[86400, "day"], [3600, "hour"], [60, "minute"], [1, "second"]];
const TICKS = [1, 10, 60, 300, 900, 3600, 10800, 21600, 43200]
  .concat([1, 2, 7, 14, 30, 90, 365, 1825].map((days) => days * 86400));

let cascade, tree, layout, selected = null;

const number = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });
const counted = (count, noun) => `${number(count)} ${noun}${number(count) === "1" ? "" : "s"}`;
const unitOf = (seconds) => UNITS.find(([length]) => seconds >= length) ?? UNITS.at(-1);
const duration = (seconds) => counted(seconds / unitOf(seconds)[0], unitOf(seconds)[1]);
const moment = (ms) => `${new Date(ms).toISOString().slice(0, 16).replace("T", " ")} UTC`;
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

// Each leaf has a row, and each parent sits in the middle of the rows below it.
function arrange() {
  const parents = tree.parents;
  const nodes = [...parents.keys()].filter((node) => parents[node] !== HIDDEN);
  const rows = parents.map(() => 0), depths = parents.map(() => 0);
  for (const node of nodes.slice(1).reverse()) rows[parents[node]] += rows[node] ||= 1;
  const next = parents.map(() => 0), y = parents.map(() => 0.5);
  for (const node of nodes.slice(1)) {
    next[node] = next[parents[node]];
    next[parents[node]] += rows[node];
    y[node] = (next[node] + rows[node] / 2) / rows[0];
    depths[node] = depths[parents[node]] + 1;
  }
  const times = nodes.map((node) => cascade.seconds[node]);
  const mostPassed = Math.max(30, ...nodes.slice(1).map((node) => cascade.passed[node]));
  return { nodes, rows, depths, y, times, mostPassed, end: Math.max(times.at(-1), 1) };
}

function timeShare(seconds) {
  if (clock.value === "even") return seconds / layout.end;
  // Half by the logarithm of time, and half by the share of reshares made so far.
  const { times, end } = layout, unit = Math.max(times[Math.ceil(times.length / 50)], 10);
  let before = 0, after = times.length - 1;
  while (after - before > 1) {
    const middle = (before + after) >> 1;
    if (times[middle] < seconds) before = middle;
    else after = middle;
  }
  const place = before + (seconds - times[before]) / (times[after] - times[before] || 1);
  return (Math.log1p(seconds / unit) / Math.log1p(end / unit) + place / (times.length - 1)) / 2;
}

const xAt = (seconds) => MARGIN.left + timeShare(seconds) * (layout.width - MARGIN.left - MARGIN.right);
const xOf = (node) => xAt(cascade.seconds[node]);
const yOf = (node) => MARGIN.top + layout.y[node] * (layout.height - MARGIN.top - MARGIN.bottom);

function radiusOf(node) {
  const least = Math.min(4.5, Math.max(1.4, 36 / Math.sqrt(layout.nodes.length)));
  return node === 0 ? 8 : least + 7 * Math.sqrt(cascade.passed[node] / layout.mostPassed);
}

function sharpPen(surface) {
  surface.width = surface.clientWidth * devicePixelRatio;
  surface.height = surface.clientHeight * devicePixelRatio;
  const pen = surface.getContext("2d", { willReadFrequently: true });
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

function drawMarker(pen, x, y, radius, { colour, corners }, hollow) {
  pen.beginPath();
  if (!corners) pen.arc(x, y, radius, 0, 2 * Math.PI);
  for (let corner = 0; corner < corners; corner++) {
    const angle = (2 * Math.PI * corner) / corners;
    pen.lineTo(x + 1.25 * radius * Math.sin(angle), y - 1.25 * radius * Math.cos(angle));
  }
  pen.closePath();
  pen.setLineDash([]);
  [pen.fillStyle, pen.strokeStyle] = hollow ? ["white", colour] : [colour, "white"];
  pen.lineWidth = 1;
  pen.globalAlpha = 1;
  if (hollow || radius > 3) pen.stroke();
  pen.fill();
}

function drawLink(pen, node, opacity, width, colour) {
  const parent = tree.parents[node], basis = BASES[cascade.basis[node]];
  const [x0, y0, x1, y1] = [xOf(parent), yOf(parent), xOf(node), yOf(node)];
  const bend = x0 + (x1 - x0) * 0.3;
  Object.assign(pen, { strokeStyle: colour ?? basis.colour, globalAlpha: opacity, lineWidth: width });
  pen.setLineDash(basis.dash);
  pen.beginPath();
  // From the child, so that the dashes of a parent's many links do not line up in rings.
  pen.moveTo(x1, y1);
  pen.bezierCurveTo(bend, y1, bend, y0, x0, y0);
  pen.stroke();
}

function drawAxis(pen) {
  const floor = layout.height - MARGIN.bottom + 8;
  const step = TICKS.find((tick) => xAt(tick) - xAt(0) > 70) ?? layout.end;
  const even = Array.from({ length: Math.floor(layout.end / step) }, (_, index) => (index + 1) * step);
  pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  pen.textAlign = "center";
  let taken = -Infinity;
  for (const tick of [0, ...(clock.value === "even" ? even.slice(0, 20) : TICKS)]) {
    const x = xAt(tick), label = tick ? duration(tick) : "0", half = pen.measureText(label).width / 2;
    if (tick > layout.end || x - half < taken + 12 || x + half > layout.width) continue;
    taken = x + half;
    pen.fillStyle = "#e6e9ed";
    pen.fillRect(x, 0, 1, floor);
    pen.fillStyle = "#566270";
    pen.fillText(label, x, floor + 16);
  }
  pen.fillText("Time since the original post", layout.width / 2, floor + 35);
}

function drawTree() {
  Object.assign(layout, { width: canvas.clientWidth, height: canvas.clientHeight });
  if (!layout.width) return;
  const pen = sharpPen(canvas), reshares = layout.nodes.slice(1);
  drawAxis(pen);
  // Links thin out where many leave one dot, so that the branches stand out.
  const crowding = Math.min(1, Math.max(0.5, 500 / reshares.length));
  for (const node of reshares) {
    const share = layout.rows[node] / layout.rows[0], sureness = 0.45 + 0.55 * tree.chances[node];
    const fan = layout.rows[node] > 1 ? 1 : Math.max(0.14, Math.min(1, 14 / cascade.passed[tree.parents[node]]));
    drawLink(pen, node, Math.min(1, crowding * sureness * fan + 4 * share), 1 + Math.min(1, 6 * share));
  }
  for (const node of reshares.sort((a, b) => cascade.passed[a] - cascade.passed[b])) {
    drawMarker(pen, xOf(node), yOf(node), radiusOf(node), BASES[cascade.basis[node]], cascade.missing[node]);
  }
  drawMarker(pen, xOf(0), yOf(0), radiusOf(0), { colour: INK }, cascade.missing[0]);
  layout.picture = pen.getImageData(0, 0, canvas.width, canvas.height);
  select(selected);
}

function describeNode(node) {
  const lines = [cascade.missing[node] ? "Not in the data" : cascade.account[node]];
  if (cascade.followers[node] !== null) lines.push(counted(cascade.followers[node], "follower"));
  if (node === 0) {
    lines.push(`The original, ${moment(cascade.start)}`);
  } else {
    const basis = BASES[cascade.basis[node]].name.toLowerCase(), chance = tree.chances[node];
    const odds = chance < 0.01 ? "under 1" : Math.min(99, Math.round(100 * chance));
    lines.push(`${duration(cascade.seconds[node])} after the original`);
    lines.push(`From ${cascade.account[tree.parents[node]]} (${basis}${chance < 1 ? `, ${odds}% likely` : ""})`);
  }
  const about = cascade.trees.length > 1 ? "About " : "";
  return [...lines, `${about}${counted(cascade.passed[node], "reshare")} directly from here`];
}

function select(node) {
  selected = node;
  const pen = canvas.getContext("2d");
  pen.putImageData(layout.picture, 0, 0);
  tip.replaceChildren(...(node === null ? [] : describeNode(node)).map((line) => element("div", line)));
  if (node === null) return;
  for (let step = node; step; step = tree.parents[step]) drawLink(pen, step, 1, 2, INK);
  const x = xOf(node), y = yOf(node);
  Object.assign(pen, { strokeStyle: INK, lineWidth: 2, globalAlpha: 1 });
  pen.setLineDash([]);
  pen.beginPath();
  pen.arc(x, y, radiusOf(node) + 4, 0, 2 * Math.PI);
  pen.stroke();
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(x + 12, layout.width - tip.offsetWidth - 1))}px`;
  tip.style.top = `${y > layout.height / 2 ? y - tip.offsetHeight - 16 : y + 16}px`;
}

function describeTree() {
  const reported = cascade.reported === null ? "" : ` held, of ${number(cascade.reported)} reported`;
  // The isolates keep a right-to-left name from reordering the date beside it.
  const parts = [`\u2068${cascade.account[0]}\u2069, ${moment(cascade.start)}: ${counted(cascade.held, "reshare")}${reported}.`];
  const shown = layout.nodes.length - 1, sampled = layout.nodes.length < cascade.size;
  if (sampled) parts.push(`${number(shown)} are drawn: a random sample, with the chains that lead to it.`);
  if (!cascade.whole) {
    parts.push("This is only a sample of the cascade. Links skip the missing resharers, so do not read depth from it.");
  } else if (treePick.selectedIndex > 0 && tree === cascade.trees.at(-1)) {
    parts.push("Giving each reshare its likeliest source tends to favour the original, so this tree understates the depth.");
  } else if (!sampled) {
    parts.push(`The longest chain in this tree has ${counted(Math.max(...layout.depths), "step")}.`);
  }
  byId("about").textContent = parts.join(" ");
}

function drawLegend() {
  const reshares = layout.nodes.slice(1);
  const add = (label, style, hollow) => {
    const item = element("li", label), swatch = document.createElement("canvas");
    item.prepend(swatch);
    byId("legend").append(item);
    const pen = sharpPen(swatch);
    if (style.dash) {
      pen.strokeStyle = style.colour;
      pen.lineWidth = 1.5;
      pen.setLineDash(style.dash);
      pen.stroke(new Path2D("M0 7H34"));
    }
    drawMarker(pen, 36, 7, 4.5, style, hollow);
  };
  byId("legend").replaceChildren();
  add("Original", { colour: INK });
  BASES.forEach((basis, index) => {
    add(`${basis.name}: ${number(reshares.filter((node) => cascade.basis[node] === index).length)}`, basis);
  });
  if (layout.nodes.some((node) => cascade.missing[node])) add("Named, but not in the data", { colour: INK }, true);
}

function showTree() {
  tree = cascade.trees[treePick.selectedIndex];
  layout = arrange();
  selected = null;
  describeTree();
  drawLegend();
  drawTree();
}

function showCascade() {
  cascade = cascades[pick.selectedIndex];
  const last = cascade.trees.length - 1;
  const name = (index) => (index < last ? `Plausible tree ${index + 1}` : last ? "Likeliest sources" : "The only tree");
  treePick.replaceChildren(...cascade.trees.map((_, index) => new Option(name(index))));
  treePick.disabled = !last;
  byId("post").textContent = cascade.text ?? "";
  showTree();
}

function nearest({ offsetX, offsetY }) {
  let best = null, least = 20;
  for (const node of layout.nodes) {
    const distance = Math.hypot(xOf(node) - offsetX, yOf(node) - offsetY) - radiusOf(node);
    if (distance < least) [best, least] = [node, distance];
  }
  return best;
}

const MOVES = {
  ArrowLeft: (node) => tree.parents[node],
  ArrowRight: (node) => layout.nodes
    .filter((child) => child && tree.parents[child] === node)
    .sort((a, b) => layout.rows[b] - layout.rows[a])[0] ?? node,
  ArrowUp: (node) => layout.nodes[layout.nodes.indexOf(node) - 1] ?? node,
  ArrowDown: (node) => layout.nodes[layout.nodes.indexOf(node) + 1] ?? node,
  Home: () => 0,
  Escape: () => null,
};

canvas.addEventListener("keydown", (event) => {
  if (!MOVES[event.key] || event.altKey || event.metaKey) return;
  event.preventDefault();
  select(MOVES[event.key](selected ?? 0));
});
canvas.addEventListener("pointermove", (event) => select(nearest(event)));
canvas.addEventListener("click", (event) => select(nearest(event)));
canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && select(null));
canvas.addEventListener("focus", () => select(selected ?? 0));
canvas.addEventListener("blur", () => select(null));
pick.addEventListener("change", showCascade);
treePick.addEventListener("change", showTree);
clock.addEventListener("change", drawTree);

for (const each of cascades) {
  const words = [counted(each.held, "reshare"), each.account[0], each.text?.slice(0, 60)];
  pick.add(new Option(words.filter(Boolean).join(" · ")));
}
showCascade();
new ResizeObserver(() => {
  if (canvas.clientWidth === layout.width) return;
  drawLegend();
  drawTree();
}).observe(canvas);
