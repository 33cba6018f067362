// The page's charts. x counts rows, evenly spaced as the model saw them; labels give their times.
// Users' names reach the page through textContent only, and never Bokeh, which would interpret them.
const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const create = (tag, more) => Object.assign(document.createElement(tag), more);
const add = (host, tag, more) => host.appendChild(create(tag, more));
const colour = (role) => getComputedStyle(document.body).getPropertyValue(`--${role}`).trim();
const field = (name) => ({field: name});
const page = JSON.parse($("#numbers").textContent);
const BINS = 700, FEWEST_ROWS = 6, NEARBY = 300, RIGHT = 8;

async function inflate(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// Undoes `pack` of packing.py.
async function unpack([decimals, text]) {
  const planes = await inflate(text), n = planes.length / 8;
  const whole = new Float64Array(planes.map((_, i) => planes[(i % 8) * n + (i >> 3)]).buffer);
  return whole.map((value) => value / 10 ** decimals);
}

async function load(channel) {
  const trace = page.traces.at(channel), columns = {};
  for (const role in trace.columns) columns[role] = await unpack(trace.columns[role]);
  return {...trace, ...columns, roles: Object.keys(columns), events: edges(await unpack(trace.events))};
}

const edges = (runs) => Array.from({length: runs.length / 2}, (_, i) => [runs[2 * i], runs[2 * i + 1]]);
const labels = new TextDecoder().decode(await inflate(page.labels)).split("\0");
const gaps = Array.from(await unpack(page.gaps), (row) => row - 0.5); // Bokeh takes a typed array for one value
// Rounds to the third digit of `size`, or to a whole number.
const rough = (value, size = value) =>
  size ? +value.toFixed(Math.max(0, Math.min(2 - Math.floor(Math.log10(Math.abs(size))), 100))) : value;

// Returns the place of the first of the sorted rows that is at or after x.
function search(rows, x, low = 0, high = rows.length) {
  const middle = (low + high) >> 1;
  return low == high ? low : rows[middle] < x ? search(rows, x, middle + 1, high) : search(rows, x, low, middle);
}

// Returns the places from `first` to `last` to draw: each bin's lowest and highest.
function extremes(values, first, last) {
  const size = Math.ceil((last - first) / BINS), places = new Set();
  for (let start = first; start < last; start += size) {
    let low = start, high = start;
    for (let i = start; i < Math.min(start + size, last); i++) {
      if (values[i] < values[low] || isNaN(values[low])) low = i;
      if (values[i] > values[high] || isNaN(values[high])) high = i;
    }
    places.add(Math.min(low, high)).add(Math.max(low, high));
  }
  return [...places];
}

function chart(host, title, height, options) {
  const box = add(host, "figure"), caption = add(box, "figcaption", {textContent: title}), frame = add(box, "div");
  const plot = Bokeh.Plotting.figure({
    height, sizing_mode: "stretch_width", tools: [], toolbar_location: null,
    min_border_left: 62, min_border_right: RIGHT, ...options,
  });
  plot.axis.minor_tick_line_color = null;
  plot.yaxis.ticker = plot.ygrid.ticker = new Bokeh.BasicTicker({desired_num_ticks: 4});
  plot.yaxis.formatter = new Bokeh.BasicTickFormatter({power_limit_high: 7, power_limit_low: -4});
  return {box, caption, plot, show: () => Bokeh.Plotting.show(plot, frame)};
}

// A chart over time. Only an `x_axis_location` gives it an axis.
function timeChart(host, title, height, options) {
  const made = chart(host, title, height, {x_range: [0, 1], x_axis_location: null, ...options});
  const wide = host.clientWidth >= 640;
  made.plot.xaxis.ticker = made.plot.xgrid.ticker = new Bokeh.BasicTicker({desired_num_ticks: wide ? 5 : 4, min_interval: 1});
  made.plot.xaxis.major_label_policy = new Bokeh.NoOverlap();
  // A label that stuck out on the right would narrow this chart alone.
  const code = "return (range.end - tick) / range.span < edge ? '' : timeOf(tick)";
  const args = {range: made.plot.x_range, edge: wide ? 0.07 : 0.11};
  made.plot.xaxis.formatter = new Bokeh.CustomJSTickFormatter({args, code});
  made.plot.vspan(gaps, {line_color: "#666", line_dash: "dotted", line_width: 2});
  return {...made, draw: ([start, stop]) => made.plot.x_range.setv({start: start - 0.5, end: stop - 0.5})};
}
window.timeOf = (row) => labels[row]?.replace(/[+-]\d\d:\d\d$/, "").replace(" ", "\n") ?? ""; // no room for a UTC offset

// One sensor, or as channel -1 the score.
async function panel(host, channel, options = {}) {
  const trace = await load(channel), values = trace.reading ?? trace.score;
  const made = timeChart(host, trace.title, options.x_axis_location ? 160 : 115, options), {plot} = made;
  const note = add(made.caption, "span", {className: "quiet"}), readout = add(made.box, "output");
  const [source, dots, filled] = [1, 2, 3].map(() => new Bokeh.ColumnDataSource());
  const x = field("row"), y = field(trace.reading ? "reading" : "score");
  const cursor = new Bokeh.Span({dimension: "height", line_alpha: 0.4});
  let drawn = [];

  function draw(view) {
    const first = Math.max(search(trace.row, view[0]) - 1, 0);
    const last = Math.min(search(trace.row, view[1]) + 1, values.length);
    const take = (places) => Object.fromEntries(trace.roles.map((role) => [role, places.map((i) => trace[role][i])]));
    const data = take(drawn = extremes(values, first, last)), few = view[1] - view[0] <= 80;
    const band = (sign) => data.expected?.map((value, i) => value + sign * data.reach[i]) ?? data.row;
    source.data = {...data, low: band(-1), high: band(1)};
    dots.data = take(few ? drawn : []);
    const holes = extremes(trace.filled, first, last).filter((i) => trace.filled[i]);
    filled.data = {x0: holes.map((i) => trace.row[i] - 0.5), x1: holes.map((i) => trace.row[i] + 0.5)};
    const thinned = search(trace.row, view[1]) - search(trace.row, view[0]) < view[1] - view[0];
    note.textContent = thinned ? " (thinned to its highs and lows)" : "";
    made.draw(view);
  }

  function read(row) {
    const i = Math.min(search(trace.row, row), values.length - 1), parts = [];
    const known = (role) => isFinite(trace[role]?.[i]), reach = trace.reach?.[i];
    for (const role of ["reading", "forecast"].filter(known)) parts.push(`${role} ${trace[role][i]}`);
    if (known("score")) parts.push(`score ${rough(trace.score[i])}, alarm level ${rough(trace.level[i])}`);
    if (trace.filled[i]) parts.unshift("no reading (filled in)");
    if (known("expected"))
      parts.push(`usual ${rough(trace.expected[i] - reach, reach)} to ${rough(trace.expected[i] + reach, reach)}`);
    readout.textContent = `${page.prefix}${labels[cursor.location = trace.row[i]]}: ${parts.join(", ") || (trace.reading ? "unknown" : "not judged")}`;
  }

  // Of the rows under the pointer, the nearest in height is meant, so that a spike can be hit.
  function point(at) {
    const slack = (3 * (plot.x_range.end - plot.x_range.start)) / plot.inner_width;
    const near = drawn.filter((i) => Math.abs(trace.row[i] - at.x) <= slack);
    near.sort((i, j) => Math.abs(values[i] - at.y) - Math.abs(values[j] - at.y));
    const row = near.length ? trace.row[near[0]] : Math.round(at.x);
    for (const each of host.id == "panels" ? panels.values() : [{read}]) each.read?.(row);
  }

  draw([0, 1]);
  const [x0, x1] = [0, 1].map((side) => trace.events.map((run) => run[side] - 0.5));
  plot.vstrip({x0, x1, color: colour("events"), fill_alpha: 0.25, line_alpha: 0.6});
  if (trace.expected) plot.varea({x, y1: field("low"), y2: field("high"), source, fill_color: "#999", fill_alpha: 0.4});
  plot.vstrip({x0: field("x0"), x1: field("x1"), source: filled, color: colour("filled")});
  for (const role of ["forecast", "level", "reading", "score"].filter((role) => trace[role])) {
    const line_dash = role == y.field ? [] : [5, 3];
    plot.line({x, y: field(role), source, line_color: colour(role), line_width: 1.3, line_dash});
  }
  plot.scatter({x, y, source: dots, size: 4, color: colour(y.field)});
  plot.add_layout(cursor);
  for (const name of ["mousemove", "tap"]) plot.on_event(name, point);
  return {...made, draw, read};
}

// A broken relation: one sensor against its partner, in the event and in the normal rows nearby.
async function pair(host, {rows: [start, stop], channels}) {
  const [up, across, score] = await Promise.all([channels[0], channels[1], -1].map(load));
  const made = chart(host, `${up.title} (up) against ${across.title} (across)`, 220);
  const normal = {x: [], y: []}, event = {x: [], y: []};
  for (let i = search(up.row, start - NEARBY); up.row[i] < stop + NEARBY; i++) {
    const row = up.row[i], j = search(across.row, row), within = ([a, b]) => a <= row && row < b;
    const points = within([start, stop]) ? event : score.events.some(within) ? null : normal;
    if (points && across.row[j] == row) points.x.push(across.reading[j]), points.y.push(up.reading[i]);
  }
  made.plot.scatter({...normal, size: 4, color: colour("baseline"), alpha: 0.4});
  made.plot.scatter({...event, size: 6, color: colour("events"), marker: "triangle"});
  made.box.className = "pair";
  await made.show();
  add(made.box, "output", {textContent: "Pink triangles: the event. Grey dots: normal rows around it."});
}

async function strips(host) {
  const names = page.strips.map(([name]) => name), y_range = [0.5 - names.length, 0.5];
  const made = timeChart(host, "", 45 + 16 * names.length, {x_axis_location: "above", y_range});
  for (const [place, [name, packed]] of page.strips.entries()) {
    const runs = edges(await unpack(packed));
    const x = runs.map(([start, stop]) => (start + stop - 1) / 2), width = runs.map(([start, stop]) => stop - start);
    made.plot.rect({x, y: -place, width, height: 0.6, color: colour(name)});
  }
  made.plot.ygrid.visible = false;
  made.plot.yaxis.ticker = new Bokeh.FixedTicker({ticks: names.map((_, place) => -place)});
  made.plot.yaxis.formatter = new Bokeh.CustomJSTickFormatter({args: {names}, code: "return names[Math.abs(tick)]"});
  return made;
}

// The panels of "Look closer", by channel, and the rows that they all show.
const panels = new Map(), boxes = $$("input[type=checkbox]");
let view = [0, labels.length], queue = Promise.resolve();
const inTurn = (job) => (queue = queue.then(job).catch(reportError));

function zoom(start, stop) {
  const width = Math.min(Math.max(Math.round(stop - start), FEWEST_ROWS), labels.length);
  const first = Math.max(Math.min(Math.round((start + stop - width) / 2), labels.length - width), 0);
  view = [first, first + width];
  for (const {box, draw} of panels.values()) if (!box.hidden) draw(view);
}

// Long numbers on one panel's axis widen every panel's margin, so that their rows stay in line.
function align(margin) {
  for (const {plot} of panels.values()) if (margin > plot.min_border_left + 1) plot.min_border_left = margin;
}

async function choose(channels, rows = view) {
  boxes.forEach((box, channel) => (box.checked = channels.includes(channel)));
  for (const {box} of panels.values()) box.hidden = true;
  const host = $("#panels"), fresh = [];
  for (const key of ["strips", ...channels, -1]) {
    if (!panels.has(key)) {
      const options = key == -1 ? {x_axis_location: "below"} : {};
      const made = await (key == "strips" ? strips(host) : panel(host, key, options)), {plot} = made;
      // A finger must still scroll the page, so only a mouse drags.
      if (matchMedia("(pointer: fine)").matches) plot.add_tools(new Bokeh.BoxZoomTool({dimensions: "width"}));
      plot.on_event("rangesupdate", ({x0, x1}) => zoom(x0 + 0.5, x1 + 0.5));
      plot.on_change(plot.properties.inner_width, () => align(plot.outer_width - plot.inner_width - RIGHT));
      panels.set(key, made), fresh.push(made);
    }
    host.appendChild(panels.get(key).box).hidden = false;
  }
  zoom(...rows);
  await Promise.all(fresh.map((made) => made.show()));
}

async function open(row) {
  const place = row && JSON.parse(row.dataset.place), seen = row && $(`#seen-${row.id}`);
  $("#chosen").hidden = !row;
  $("#more").replaceChildren(...(seen ? [seen.cloneNode(true)] : []));
  if (!row) return choose(page.overview, [0, labels.length]);
  const cells = [...row.cells], what = cells.pop().cloneNode(true);
  const heading = cells.map((cell) => `${cell.dataset.label ?? ""} ${cell.firstChild.textContent}`).join(", ");
  $("#chosen").replaceChildren(create("b", {textContent: heading}), create("br"), ...what.childNodes);
  await choose(place.channels.length ? place.channels : page.overview, place.view);
  if (place.paired) await pair($("#more"), place);
  $("#viewer").scrollIntoView();
}

function sort(button) {
  const rows = $$("#events tbody tr").map((row) => ({row, ...JSON.parse(row.dataset.place)}));
  rows.sort((a, b) => (button.dataset.sort == "time" ? a.rows[0] - b.rows[0] : b.severity - a.severity));
  $("#events tbody").append(...rows.map(({row}) => row));
  for (const each of $$("[data-sort]")) each.ariaPressed = each == button;
}

addEventListener("click", (click) => {
  const {target} = click, link = target.closest("a"), linked = link && $(link.hash);
  const row = (linked ?? target).closest("[data-place]");
  if (link) click.preventDefault(); // in a notebook's frame it would load the notebook
  if (row || target.id == "whole") inTurn(() => open(row));
  else if (linked) linked.scrollIntoView();
  else if (target.dataset.sort) sort(target);
  else if (boxes.includes(target)) {
    const channels = boxes.flatMap((box, channel) => (box.checked ? [channel] : []));
    inTurn(() => choose(channels));
  } else if (target.dataset.move) {
    const [shift, scale] = target.dataset.move.split(","), width = view[1] - view[0];
    const middle = (view[0] + view[1]) / 2 + shift * width;
    zoom(middle - (scale * width) / 2, middle + (scale * width) / 2);
  }
});

document.body.className = "live";
inTurn(async () => {
  for (const card of $$(".worst")) {
    const place = JSON.parse($(`#event-${card.dataset.event}`).dataset.place), host = $(".charts", card);
    if (!place.channels.length) continue; // a gap in time is no sensor's doing
    const made = await panel(host, place.channels[0], {x_axis_location: "below"});
    made.draw(place.view);
    if (place.paired) await pair(host, place);
    await made.show();
  }
  await open(null);
  document.body.dataset.ready = performance.now();
});
