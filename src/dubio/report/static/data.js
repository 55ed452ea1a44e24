// Reading what Python wrote into the page.
import { byId } from "./dom.js";

const parts = JSON.parse(byId("data").textContent ?? "");
const ARRAYS = { i1: Int8Array, i4: Int32Array, f4: Float32Array, f8: Float64Array };

/**
 * A fresh copy, since Plotly changes what it is given, with each {"$": n} replaced by part n.
 * @param {any} value
 * @returns {any}
 */
function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(unpack);
  if ("$" in value) return unpack(parts[value.$]);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unpack(item)]));
}

/** @param {number | string | undefined} number */
export function part(number) {
  return unpack(parts[Number(number)]);
}

/** @param {Packed} packed */
export function numbers({ dtype, bdata }) {
  const text = atob(bdata);
  const bytes = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
  return new ARRAYS[dtype](bytes.buffer);
}

/** @param {Column} column */
function cellsOf({ values, levels }) {
  return levels ? values.map((code) => levels[Number(code)]) : values;
}

export class Sheet {
  /** @param {SheetData} data */
  constructor({ columns, spoken }) {
    this.columns = new Map(columns.map((column) => [column.name, cellsOf(column)]));
    this.spoken = new Map(spoken.map((column) => [column.name, cellsOf(column)]));
    this.length = columns[0].values.length;
  }

  /** @param {string} field @param {number} index */
  value(field, index) {
    return this.columns.get(field)?.[index] ?? null;
  }

  /** @param {string} field @param {number} index */
  text(field, index) {
    return String(this.spoken.get(field)?.[index] ?? this.value(field, index) ?? "");
  }
}
