// The page of `cgperf why`. Every string in the data is untrusted: it becomes a text node, and is
// never given to dygraphs, which writes its labels as HTML.
"use strict";

const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
const CHARTS_AT_ONCE = 6, MOST_WAITS = 20, MOST_MARKS_LISTED = 8;
const GLYPHS = { kill: "\u2715", restart: "\u21bb", limit: "\u25c6" };

const items = (name) =>
  Array.from(document.querySelectorAll(`script.${name}`), (item) => JSON.parse(item.textContent));
const [answer] = items("answer"), findings = items("finding"), subjects = items("subject");
const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

// What is on the screen. `first` has the titles of the finding that was last zoomed to.
const view = { range: [answer.start, answer.end], charts: [], count: CHARTS_AT_ONCE, first: [] };

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function swatch(band) {
  const made = element("span", "swatch");
  made.style.background = `var(--band${band})`;
  return made;
}

// Words and figures.

const rounded = (value) => String(Number(value.toPrecision(3)));
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const zoneOffset = (time) => (answer.zones.findLast(([from]) => from <= time) ?? answer.zones[0])[1];
const localText = (time) =>
  new Date(Math.round(time / SECOND) * SECOND + zoneOffset(time)).toISOString().replace("T", " ");

function clock(time) {
  const oneDay = localText(answer.start).slice(0, 10) === localText(answer.end).slice(0, 10);
  return localText(time).slice(oneDay ? 11 : 5, 19);
}

function duration(seconds) {
  if (seconds >= 7200) return `${rounded(seconds / 3600)} h`;
  if (seconds >= 1000) return `${rounded(seconds / 60)} min`;
  return seconds >= 1 || !seconds ? `${rounded(seconds)} s` : `${rounded(seconds * 1000)} ms`;
}

function shareRow(cells, seconds, elapsed) {
  const percent = 100 * seconds / elapsed;
  return element("tr", "", ...cells, element("td", "figure", duration(seconds)),
    element("td", "figure", percent && percent < 0.1 ? "<0.1%" : `${percent.toFixed(1)}%`));
}

function divisionRows({ shares, rest, partial }, heading, elapsed) {
  const rows = [element("tr", "", element("th", "", heading), element("th", "figure", "time"),
    element("th", "figure", "of time"))];
  for (const [band, words, seconds] of shares)
    if (seconds || !partial)
      rows.push(shareRow([element("td", "", swatch(band), words)], seconds, elapsed));
  if (rest) rows.push(shareRow([element("td", "", swatch("-none"), "other")], rest, elapsed));
  if (partial)
    rows.push(element("tr", "", element("td", "caution", "The saved file lacks some or all of it.")));
  return rows;
}

// Findings.

function zoomTo(finding) {
  const margin = Math.max(finding.until - finding.since, 10 * SECOND) / 2;
  view.range = [Math.max(finding.since - margin, answer.start),
    Math.min(finding.until + margin, answer.end)];
  view.first = titlesOf(finding);
  byId("filter").value = "";
  showSubjects();
  byId("subjects").scrollIntoView();
  scrollBy(0, -byId("controls").offsetHeight);
}

const titlesOf = (finding) => [...finding.divisions.map(({ title }) => title), ...finding.others];

function findingCard(finding) {
  const zoom = element("button", "", "Zoom to it"), unnamed = finding.victims - finding.others.length;
  const story = element("p", "", finding.text);
  zoom.onclick = () => zoomTo(finding);
  if (finding.victims)
    story.append(` This also held back ${finding.others.join(", ")}`,
      unnamed ? ` and ${unnamed} more.` : ".");
  if (finding.repeats) story.append(` It happened ${counted(finding.repeats, "more time")}.`);
  return element("article", "",
    element("div", "",
      element("h3", "", `${clock(finding.since)} to ${clock(finding.until)}`,
        element("span", "faint", `${finding.reason}, lost ${finding.lost}`), zoom),
      story,
      element("p", "", element("b", "", "Next: "), finding.advice),
      element("code", "", ...finding.next.split(/(?<= )(?=--)/).map((part) => element("span", "", part)))),
    element("table", "",
      ...finding.divisions.flatMap((each) => divisionRows(each, each.title, finding.seconds))));
}

function doubts() {
  const lacking = answer.subjects - subjects.length;
  return [
    answer.findings > findings.length &&
      `This page has ${findings.length} of ${answer.findings} findings; ` +
      `without -o, --limit ${answer.findings} lists all.`,
    lacking && `To stay small, this page leaves out the timelines and waits of ${lacking} of ` +
      `${answer.subjects} containers and services. Ask for them by name.`,
    answer.uncompared && `What is usual for ${answer.uncompared} of ${answer.subjects} is not known, ` +
      "so a slowdown there with no wait may be missed.",
    answer.unmeasured.length &&
      `Not measured, or not in full, so not ruled out: ${answer.unmeasured.join(", ")}.`,
  ].filter(Boolean).map((text) => element("p", "caution", text));
}

// Timelines.

function stepsOf(subject) {
  let end = 0;
  return subject.steps.map(([gap, length, ...rates]) => {
    const start = end + gap;
    end = start + length;
    return { start, end, rates, afterGap: gap > SECOND };
  });
}

// Two points make each step flat. dygraphs stacks wrongly if two have the same time, and puts the
// last series at the bottom.
function pointsOf(steps, bands) {
  const downwards = [...bands].reverse();
  return steps.flatMap(({ start, end, rates, afterGap }, index) => {
    const values = downwards.map((band) => rates[band] ?? 0);
    const gap = afterGap && index ? [[start - 0.25, ...bands.map(() => NaN)]] : [];
    return [...gap, [start, ...values], [end - 0.5, ...values]];
  });
}

function timeTicks(from, to, pixels) {
  const least = (to - from) * 80 / pixels, offset = zoneOffset(from), ticks = [];
  const step = [SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit))
    .concat([1, 2, 3, 6, 12].map((n) => n * HOUR))
    .find((length) => length >= least) ?? Math.ceil(least / DAY) * DAY;
  for (let v = Math.ceil((from + offset) / step) * step - offset; v <= to; v += step) {
    const text = localText(v), time = text.slice(11, step < MINUTE ? 19 : 16);
    ticks.push({ v, label: time === "00:00" || step >= DAY ? text.slice(5, 10) : time });
  }
  return ticks;
}

function shade(spans, name, context, area, graph) {
  context.fillStyle = colour(name);
  for (const [from, to] of spans) {
    const left = Math.max(graph.toDomXCoord(from), area.x), right = graph.toDomXCoord(to);
    if (right >= left) context.fillRect(left, area.y, Math.max(right - left, 3), area.h);
  }
}

const episodesOf = (subject) => findings.filter((each) => titlesOf(each).includes(subject.title))
  .map(({ since, until }) => [since, until]);

// The times without figures, which must not look like times in which nothing ran.
function gapsOf(steps) {
  const ends = [answer.start, ...steps.map(({ end }) => end)];
  return ends.map((from, index) => [from, steps[index]?.start ?? answer.end])
    .filter(([from, to]) => to - from > SECOND);
}

// The marks lie over the chart, where no band can hide them.
function showMarks(subject, graph, layer, list) {
  const [from, to] = graph.xAxisRange();
  const marks = subject.marks.filter(([time]) => time >= from && time <= to);
  const words = ([time, kind, text]) => `${GLYPHS[kind]} ${clock(time)} ${text}`;
  layer.replaceChildren(...marks.map((mark) => {
    const pin = element("span", `pin ${mark[1]}`, GLYPHS[mark[1]]);
    pin.style.left = `${graph.toDomXCoord(mark[0])}px`;
    pin.title = words(mark);
    return pin;
  }));
  list.replaceChildren(
    ...marks.slice(0, MOST_MARKS_LISTED).map((mark) => element("span", "", words(mark))),
    marks.length > MOST_MARKS_LISTED ? `and ${marks.length - MOST_MARKS_LISTED} more` : "");
}

function showReadout(readout, bands, step) {
  readout.replaceChildren(
    ...bands.map((band) => element("span", "", swatch(band), answer.bands[band],
      step ? ` ${rounded(step.rates[band] ?? 0)}` : "")),
    step ? `${clock(step.start)} to ${clock(step.end)}` : "");
}

function setRange(range) {
  view.range = range;
  for (const graph of view.charts)
    if (String(graph.xAxisRange()) !== String(range)) graph.updateOptions({ dateWindow: range });
}

function drawChart(subject, box, readout, list) {
  const steps = stepsOf(subject), layer = element("div", "pins");
  const bands = [...answer.bands.keys()]
    .filter((band) => !band || steps.some(({ rates }) => rates[band]));
  const graph = new Dygraph(box, pointsOf(steps, bands), {
    labels: ["time", ...bands.map(String)],
    colors: bands.map((band) => colour(`band${band}`)).reverse(),
    stackedGraph: true, stackedGraphNaNFill: "none", fillAlpha: 1, strokeWidth: 0,
    includeZero: true, legend: "never", highlightCircleSize: 0, panEdgeFraction: 0.001,
    dateWindow: view.range, gridLineColor: colour("rule"), axisLineColor: colour("rule"),
    axes: {
      x: { ticker: timeTicks, drawGrid: false },
      y: { axisLabelWidth: 36, pixelsPerLabel: 28, axisLabelFormatter: rounded },
    },
    underlayCallback: (...canvas) => {
      shade(episodesOf(subject), "episode", ...canvas);
      shade(gapsOf(steps), "rule", ...canvas);
    },
    drawCallback: (drawn, isFirst) => {
      showMarks(subject, drawn, layer, list);
      if (!isFirst && String(drawn.xAxisRange()) !== String(view.range))
        setRange(drawn.xAxisRange());
    },
  });
  box.before(layer);
  box.onmousemove = (event) => {
    const time = graph.toDataXCoord(graph.eventToDomCoords(event)[0]);
    showReadout(readout, bands, steps.find(({ start, end }) => start <= time && time < end));
  };
  box.onmouseleave = () => showReadout(readout, bands);
  showReadout(readout, bands);
  return graph;
}

function addSubject(subject) {
  const box = element("div", "chart"), readout = element("div", "readout");
  const marks = element("div", "marks"), heading = element("h3", "", subject.title);
  const notes = [
    subject.steps.length && gapsOf(stepsOf(subject)).length && "Grey times have no figures.",
    subject.grain && `Steps are joined up to ${subject.grain}; a shorter window has more detail.`,
    subject.marked > subject.marks.length &&
      `Only the first ${subject.marks.length} of ${subject.marked} marks are shown.`,
  ].filter(Boolean).map((text) => element("p", "caution", text));
  heading.title = subject.path;
  byId("subjects").append(element("article", "",
    element("div", "", heading, box, readout, marks, ...notes),
    element("table", "", ...divisionRows(subject, "Over the whole time", answer.counted / SECOND))));
  if (subject.steps.length) view.charts.push(drawChart(subject, box, readout, marks));
  else box.replaceWith(element("p", "caution", "There are no figures for it."));
}

function showWaits(matches) {
  const waits = matches
    .flatMap(({ title, shares }) => shares.filter((share) => share[3]).map((each) => [title, ...each]))
    .sort((a, b) => b[3] - a[3]);
  byId("waits").replaceChildren(...waits.slice(0, MOST_WAITS).map(([title, band, words, seconds]) =>
    shareRow([element("td", "", title), element("td", "", swatch(band), words)], seconds,
      answer.counted / SECOND)));
  byId("waits-note").textContent = !waits.length ? "None lost 1% of its busy time to another." :
    "Over the whole time and summed over threads, where that is at least 1% of the waiter's busy time." +
    (waits.length > MOST_WAITS ? ` These are the largest ${MOST_WAITS} of ${waits.length}.` : "");
}

function showSubjects() {
  const wanted = byId("filter").value.trim().toLowerCase();
  const named = new Set(findings.flatMap(titlesOf));
  const rank = ({ title }) => view.first.includes(title) ? 0 : named.has(title) ? 1 : 2;
  const matches = subjects.filter(({ title }) => title.toLowerCase().includes(wanted))
    .sort((a, b) => rank(a) - rank(b));
  view.charts.splice(0).forEach((graph) => graph.destroy());
  byId("subjects").replaceChildren(matches.length || !wanted ? "" : "No name has that in it.");
  matches.slice(0, view.count).forEach(addSubject);
  byId("more").hidden = matches.length <= view.count;
  byId("more").textContent = `Show more (${matches.length - view.count} left)`;
  showWaits(matches);
}

function start() {
  const where = `${answer.host ? `${answer.host}, ` : ""}${answer.span}`;
  document.title = `cgperf why: ${where}`;
  byId("span").textContent = `${where} (${duration(answer.counted / SECOND)} counted)`;
  byId("doubts").append(...doubts());
  byId("findings").append(...findings.map(findingCard));
  if (!answer.findings)
    byId("findings").append(answer.subjects ? "There are no findings." : "No container or service ran.");
  byId("filter").oninput = showSubjects;
  byId("whole").onclick = () => setRange([answer.start, answer.end]);
  byId("more").onclick = () => {
    const top = scrollY;
    view.count += 2 * CHARTS_AT_ONCE;
    showSubjects();
    scrollTo(0, top);
  };
  matchMedia("(prefers-color-scheme: dark)").onchange = showSubjects;
  showSubjects();
}

start();
