// Zoom and search for the flame graph. Each frame is an <svg> placed in percent of the page's
// width, and the frames stand in depth-first order. Names are only ever read and written as text.
"use strict";

const frames = Array.from(document.querySelectorAll("svg.frame"), (node) => ({
  node,
  text: node.querySelector("text"),
  name: node.querySelector("text").dataset.label,
  x: parseFloat(node.getAttribute("x")),
  width: parseFloat(node.getAttribute("width")),
  y: parseFloat(node.getAttribute("y")),
}));
const search = document.getElementById("search");
const details = document.getElementById("details");
const matched = document.getElementById("matched");
const ruler = document.createElementNS("http://www.w3.org/1999/xhtml", "canvas").getContext("2d");

// Shows as much of both ends of a label as fits in so many pixels, with ".." between them.
function fit(text, pixels, font = "12px monospace") {
  const letters = pixels > 0 ? Array.from(text.dataset.label ?? text.textContent) : [];
  let shown = letters.join("");
  if (shown) ruler.font = font;
  for (let keep = letters.length, width; shown && (width = ruler.measureText(shown).width) > pixels; ) {
    keep = Math.min(keep - 1, Math.floor(((keep + 2) * pixels) / width) - 2);
    const tail = Math.floor(keep / 2);
    shown = keep < 2 ? "" : `${letters.slice(0, keep - tail).join("")}..${letters.slice(-tail).join("")}`;
  }
  text.textContent = shown;
}

function pageWidth() {
  return document.documentElement.getBoundingClientRect().width;
}

function fitAll() {
  const page = pageWidth();
  for (const { node, text } of frames) {
    const hidden = node.classList.contains("hidden");
    fit(text, hidden ? 0 : (parseFloat(node.getAttribute("width")) * page) / 100 - 6);
  }
  fit(document.getElementById("title"), 0.75 * page - 12, "bold 15px monospace");
  fit(document.getElementById("heading"), page - 6);
}

const path = [];
for (const frame of frames) {
  while (path.length && path[path.length - 1].y >= frame.y) path.pop();
  frame.parent = path[path.length - 1];
  path.push(frame);
  frame.node.addEventListener("click", () => zoom(frame));
  frame.node.addEventListener("mouseenter", () => {
    details.dataset.label = frame.node.querySelector("title").textContent;
    fit(details, pageWidth() - 130);
  });
}

function zoom(target) {
  const above = new Set();
  const below = new Set([target]);
  for (let frame = target.parent; frame; frame = frame.parent) above.add(frame);
  for (const frame of frames) {
    if (below.has(frame.parent)) below.add(frame);
    const inside = below.has(frame);
    frame.node.classList.toggle("above", above.has(frame));
    frame.node.classList.toggle("hidden", !inside && !above.has(frame));
    frame.node.setAttribute("x", `${inside ? (100 * (frame.x - target.x)) / target.width : 0}%`);
    frame.node.setAttribute("width", `${inside ? (100 * frame.width) / target.width : 100}%`);
  }
  fitAll();
}

// A frame matches if its name holds the text as typed, or fits it as a regular expression.
function highlight() {
  const typed = search.value.trim();
  let pattern = null;
  try {
    pattern = new RegExp(typed, "i");
  } catch {
    // It can still match as plain text.
  }
  let share = 0;
  for (const frame of frames) {
    const plain = frame.name.toLowerCase().includes(typed.toLowerCase());
    const match = typed !== "" && (plain || Boolean(pattern?.test(frame.name)));
    frame.counted = frame.parent?.counted || match;
    if (match && !frame.parent?.counted) share += frame.width;
    frame.node.classList.toggle("match", match);
  }
  matched.textContent = typed && `${share.toFixed(matched.dataset.decimals)}% matched`;
}

fitAll();
window.addEventListener("resize", fitAll);
search.addEventListener("input", highlight);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    search.value = "";
    highlight();
    zoom(frames[0]);
  } else if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
