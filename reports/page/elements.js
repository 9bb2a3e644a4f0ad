// Making elements and writing numbers. Text only ever becomes text nodes, never markup.
"use strict";

function fill(node, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(key, value);
    else node.setAttribute(key, value);
  }
  node.append(...children.flat(2).filter((child) => child || child === 0));
  return node;
}

// html("td.number", { title: "..." }, "text", child)
function html(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, attributes, children);
}

// The parser knows SVG's namespace, which spares the page its only address.
const SVG_NAMESPACE = new DOMParser().parseFromString("<svg>", "text/html").body.firstChild.namespaceURI;

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

function table(headings, rows) {
  const head = html("tr", {}, headings.map((text) => html("th", {}, text)));
  const body = rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell))));
  return html("div.scrolls", {}, html("table", {}, html("thead", {}, head), html("tbody", {}, body)));
}

// The contents are made when it is first opened.
function folded(name, summary, makeContents, open = false) {
  const details = html(name, {}, html("summary", {}, summary));
  const unfold = () => details.children.length === 1 && details.append(makeContents());
  details.addEventListener("toggle", unfold);
  if (open) {
    details.open = true;
    unfold();
  }
  return details;
}

const badge = (verdict) => html(`span.badge.${verdict}`, {}, verdict);
const whole = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const coordinates = (list) => `[${list.join(", ")}]`;

// JSON names the elements that are not finite.
const real = (x) => (typeof x === "number" ? x : ({ inf: Infinity, "-inf": -Infinity }[x] ?? NaN));

function brief(x, digits = 3) {
  if (x === 0 || !Number.isFinite(x)) return String(x);
  const plain = Math.abs(x) >= 1e-3 && Math.abs(x) < 1e5;
  return plain ? String(Number(x.toPrecision(digits))) : x.toExponential(digits - 1);
}

const MOST_DIGITS = 16;
const digitsOf = (error) => (error === null || error >= 1 ? 0 : Math.min(-Math.log10(error), MOST_DIGITS));
