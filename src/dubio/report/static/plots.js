// Drawing the figures that Python described, at the width that the screen or the paper gives them.
import { button, make } from "./dom.js";

const PAPER_WIDTH = 680; // pixels between the margins of A4 and of Letter
const CONFIG = { displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]] };

/** @type {Map<HTMLElement, Figure>} */
const drawn = new Map();
let onPaper = false;

const resizes = new ResizeObserver((entries) => {
  requestAnimationFrame(() => entries.forEach(({ target }) => refit(/** @type {HTMLElement} */ (target))));
});

/** @param {HTMLElement} element */
function widthOf(element) {
  return onPaper ? PAPER_WIDTH : element.clientWidth;
}

/** Plotly's own legend cuts long names, and hides the end of a long list. @param {HTMLElement} element @param {Figure} figure */
function legendOf(element, figure) {
  const entries = figure.data.filter((trace) => trace.name && trace.showlegend !== false);
  const keys = entries.map(({ legendgroup, marker, line, visible }) => {
    const shape = marker ? (marker.symbol ?? "circle") : `curve ${line.dash && line.dash !== "solid" ? "dashed" : ""}`;
    const colour = (marker ?? line).color;
    const symbol = make("i", { class: shape, style: typeof colour === "string" ? `color: ${colour}` : "" });
    const toggle = () => {
      for (const trace of figure.data) if (trace.legendgroup === legendgroup) trace.visible = visible === false;
      draw(element, figure);
    };
    return button([symbol, legendgroup], toggle, { class: visible === false ? "legendtext off" : "legendtext" });
  });
  return make("div", { class: "legend" }, ...keys);
}

/** @param {HTMLElement} element @param {Figure} figure */
export function draw(element, figure) {
  const width = widthOf(element);
  drawn.set(element, figure);
  resizes.observe(element);
  element.dataset.width = String(width);
  element.querySelector(":scope > .legend")?.remove();
  element.append(legendOf(element, figure));
  return Plotly.react(element, figure.data, { ...figure.layout, width: width || PAPER_WIDTH, showlegend: false }, CONFIG);
}

/** @param {HTMLElement} element */
function refit(element) {
  const figure = drawn.get(element);
  if (figure && element.clientWidth && Number(element.dataset.width) !== widthOf(element)) draw(element, figure);
}

/** A browser prints without waiting for a resize, so this draws at once. @param {boolean} printing */
export function fitToPaper(printing) {
  onPaper = printing;
  for (const element of drawn.keys()) refit(element);
}
