// A row or a class beside other classes, a column at a time, each on a scale of its own.
import { numbers } from "./data.js";
import { make, rounded } from "./dom.js";

/** @param {number} value @param {boolean} isNumber or else a category's indicator */
function spokenValue(value, isNumber) {
  if (Number.isNaN(value)) return "missing";
  if (!isNumber) return value === 1 ? "yes" : value === 0 ? "no" : `${Math.round(100 * value)}% yes`;
  return rounded(value);
}

/** @param {Side} side */
function shade(side) {
  return side.favoured ? "favoured" : "other";
}

export class Strips {
  /** @param {StripsData} data */
  constructor(data) {
    this.data = data;
    this.columns = numbers(data.columns);
    this.classes = numbers(data.classes);
    this.values = data.values && numbers(data.values);
    this.uncorrected = data.uncorrected && numbers(data.uncorrected);
  }

  /** @param {number} row @param {Side[]} sides */
  of(row, sides) {
    const { width } = this.data;
    if (!width) return null;
    const keys = sides.map((side) =>
      make("span", {}, make("i", { class: `mean ${shade(side)}` }), side.name, side.role && ` (${side.role})`),
    );
    if (this.values) keys.push(make("span", {}, make("i", { class: "own" }), "This row"));
    const strips = Array.from({ length: width }, (_, k) => this.#strip(row * width + k, sides));
    return make("div", { class: sides.length === 1 ? "strips lone" : "strips" }, make("p", { class: "key" }, ...keys), ...strips);
  }

  /** @param {number} at @param {Side[]} sides */
  #strip(at, sides) {
    const value = this.values?.[at] ?? NaN;
    const say = (/** @type {number} */ one) => spokenValue(one, this.columns[at] < this.data.nNumeric);
    const ranges = sides.map((_, k) => [...this.classes.subarray(6 * at + 3 * k, 6 * at + 3 * k + 3)]);
    const ends = [value, ...ranges.flat()];
    if (sides.length === 1) {
      const [, low, high] = ranges[0]; // leave room around a lone class, or an ordinary value would sit at the edge
      ends.push(2 * low - high, 2 * high - low);
    }
    const least = Math.min(...ends.filter(Number.isFinite));
    const span = Math.max(...ends.filter(Number.isFinite)) - least;
    const place = (/** @type {number} */ one) => (span > 0 ? (100 * (one - least)) / span : 50);

    const marks = sides.flatMap((side, k) => {
      const [mean, low, high] = ranges[k];
      if (Number.isNaN(mean)) return [];
      const title = `Mean ${say(mean)}. Middle 80%: ${say(low)} to ${say(high)}`;
      const style = `left: ${place(low)}%; width: ${place(high) - place(low)}%`;
      return [
        make("i", { class: `range ${shade(side)}`, style, title }),
        make("i", { class: `mean ${shade(side)}`, style: `left: ${place(mean)}%`, title }),
      ];
    });
    if (!Number.isNaN(value)) marks.push(make("i", { class: "own", style: `left: ${place(value)}%` }));

    const given = Number.isNaN(value) ? value : (this.uncorrected?.[at] ?? value);
    const heading = make("span", { class: "name" }, this.data.names[this.columns[at]]);
    if (this.values) heading.append(": ", make("b", {}, say(given)));
    if (say(given) !== say(value)) heading.append(" ", make("small", {}, `(${say(value)} with the drift undone)`));
    const means = sides.map((side, k) => make("small", { class: shade(side) }, say(ranges[k][0])));
    const track = make("div", { class: "track", "aria-hidden": "true" }, ...marks);
    return make("div", { class: "strip" }, heading, ...means, track);
  }
}
