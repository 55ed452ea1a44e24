// Drawing the figures that Python described, at the width that the screen or the paper gives them.

const PAPER_WIDTH = 680; // pixels between the margins of A4 and of Letter
const CONFIG = { displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]] };
const LEGEND = { line: 20, symbol: 45, letter: 7 }; // pixels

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

/** The room that a legend needs beyond its first line. @param {Figure} figure @param {number} width */
function legendHeight({ data }, width) {
  const lengths = data.filter((trace) => trace.name && trace.showlegend !== false).map(({ name }) => name.length);
  const across = Math.max(1, Math.floor(width / (LEGEND.symbol + LEGEND.letter * Math.max(0, ...lengths))));
  return LEGEND.line * Math.max(0, Math.ceil(lengths.length / across) - 1);
}

/** @param {HTMLElement} element @param {Figure} figure */
export function draw(element, figure) {
  const width = widthOf(element);
  drawn.set(element, figure);
  resizes.observe(element);
  const height = figure.layout.height + legendHeight(figure, width);
  element.dataset.width = String(width);
  element.style.height = `${height}px`;
  return Plotly.react(element, figure.data, { ...figure.layout, width: width || PAPER_WIDTH, height }, CONFIG);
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
