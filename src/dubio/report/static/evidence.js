// The measurements behind the chosen row's result, and those behind a new class.
import { numbers, part } from "./data.js";
import { byId, fill } from "./dom.js";
import { draw } from "./plots.js";
import { Strips } from "./strips.js";

const GAP = -128; // a residual that was not measured
const MOST_SHADED = 50;

/** Shading over each stretch that was not measured. @param {number[]} x @param {number[]} y */
function gapShapes(x, y) {
  const starts = x.filter((_, j) => Number.isNaN(y[j]) && !Number.isNaN(y[j - 1]));
  const ends = x.filter((_, j) => Number.isNaN(y[j]) && !Number.isNaN(y[j + 1]));
  const band = { type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", fillcolor: "#e6eaee", line: { width: 0 } };
  return starts.slice(0, MOST_SHADED).map((x0, k) => ({ ...band, x0, x1: ends[k] }));
}

export class Evidence {
  /** @param {EvidenceData} data */
  constructor(data) {
    this.data = data;
    this.length = data.contrasts.length;
    this.strips = new Strips(data.strips);
    this.fits = numbers(data.fits);
    this.residuals = numbers(data.residuals);
    this.nearest = numbers(data.neighbours);
  }

  /** @param {number} row */
  neighbours(row) {
    const k = this.nearest.length / this.length;
    return [...this.nearest.subarray(k * row, k * (row + 1))].filter((other) => other >= 0);
  }

  /** @param {number} row */
  show(row) {
    /** @type {Comparison} */
    const { sides, figure, reference } = part(this.data.contrasts[row]);
    const missing = this.data.missing[row];
    fill(byId("missing"), missing && `Missing: ${missing}.`);
    fill(byId("columns"), this.strips.of(row, sides));
    byId("comparison-caption").hidden = sides.length === 0;
    if (!figure || !reference) return;
    const base = numbers(reference);
    const [offset, gain, step] = this.fits.subarray(3 * row, 3 * row + 3);
    const steps = this.residuals.subarray(base.length * row, base.length * (row + 1));
    const residual = Array.from(steps, (n) => (n === GAP ? NaN : n * step));
    for (const trace of figure.data.filter(({ meta }) => meta === "row")) {
      trace.y = trace.yaxis === "y" ? residual.map((rest, j) => offset + gain * base[j] + rest) : residual;
    }
    figure.layout.shapes = gapShapes([...numbers(figure.data[0].x)], residual);
    draw(byId("spectrum"), figure);
  }
}

/** @param {HTMLElement} element */
export async function showComparison(element) {
  /** @type {Comparison} */
  const { sides, figure, strips } = part(element.dataset.comparison);
  if (strips) element.append(new Strips(strips).of(0, sides) ?? "");
  if (figure) await draw(/** @type {HTMLElement} */ (element.querySelector(".plot")), figure);
}
