// Reading what Python wrote into the page.
import { byId, probability, rounded } from "./dom.js";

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

/** How a column's numbers read. @param {string} field @returns {(value: number) => string} */
function formatOf(field) {
  if (field.endsWith("_proba")) return probability;
  if (field === "p_value") return (value) => (value < 1e-4 ? "<0.0001" : String(Number(value.toPrecision(2))));
  return field.startsWith("predicted") || field === "suggested_value" ? rounded : String;
}

/** Lines of rows.csv or groups.csv. */
export class Sheet {
  /** @param {Column[]} columns */
  constructor(columns) {
    this.columns = new Map(columns.map((column) => [column.name, cellsOf(column)]));
  }

  /** @param {string} field @param {number} index */
  value(field, index) {
    return this.columns.get(field)?.[index] ?? null;
  }

  /** @param {string} field @param {number} index */
  text(field, index) {
    const value = this.value(field, index);
    if (typeof value === "number") return formatOf(field)(value);
    return field.endsWith("tags") ? String(value ?? "").replaceAll(";", "; ") : String(value ?? "");
  }
}
