// Draws the figures that Python described, and works the table. Users' text enters only as textContent.
"use strict";

const parts = JSON.parse(document.getElementById("data").textContent);
const config = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};

/** A fresh copy, since Plotly changes what it is given, with each {"$": n} replaced by part n. */
function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(unpack);
  if ("$" in value) return unpack(parts[value.$]);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, unpack(item)]));
}

function draw(element, { data, layout }) {
  element.style.height = `${layout.height}px`;
  return Plotly.react(element, data, layout, config);
}

function explain(row) {
  const panel = document.getElementById("explanation");
  const { title, reason, figure, neighbours } = unpack(parts[row.dataset.explanation]);
  row.parentElement.querySelector("[aria-current]")?.removeAttribute("aria-current");
  row.setAttribute("aria-current", "true");
  panel.querySelector("h3").textContent = title;
  panel.querySelector(".reason").textContent = reason;
  const body = panel.querySelector("tbody");
  body.replaceChildren();
  for (const cells of neighbours) {
    const line = body.insertRow();
    for (const text of cells) line.insertCell().textContent = text;
  }
  draw(panel.querySelector(".plot"), figure);
}

function enableSorting(table) {
  const body = table.tBodies[0];
  const headings = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator(undefined, { numeric: true });
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const ascending = heading.getAttribute("aria-sort") !== "ascending";
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      const compare = heading.classList.contains("number")
        ? (a, b) => a.dataset.value - b.dataset.value
        : (a, b) => collator.compare(a.textContent, b.textContent);
      const sign = ascending ? 1 : -1;
      body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
    });
  });
}

function enableFiltering(rows) {
  const search = document.getElementById("search");
  const status = document.getElementById("status");
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join("\n").toLowerCase());
  function filter() {
    const wanted = search.value.trim().toLowerCase();
    rows.forEach((row, i) => {
      row.hidden = !texts[i].includes(wanted) || (status.value !== "" && row.dataset.status !== status.value);
    });
    const matches = rows.filter((row) => !row.hidden).length;
    document.getElementById("matches").value = `${matches.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
  }
  search.addEventListener("input", filter);
  status.addEventListener("input", filter);
  filter();
}

function enableChoosing(rows) {
  for (const row of rows) {
    row.addEventListener("click", () => explain(row));
    row.addEventListener("keydown", (event) => {
      const visible = [...row.parentElement.rows].filter((other) => !other.hidden);
      const next = visible[visible.indexOf(row) + { ArrowUp: -1, ArrowDown: 1, Enter: 0, " ": 0 }[event.key]];
      if (!next) return;
      event.preventDefault();
      next.focus();
      explain(next);
    });
  }
  explain(rows[0]);
}

function reveal(row) {
  if (!row) return;
  explain(row);
  row.scrollIntoView({ block: "nearest" });
  document.getElementById("explanation").scrollIntoView({ block: "nearest" });
}

async function start() {
  const rows = [...document.querySelectorAll("#rows tbody tr")];
  if (rows.length > 0) {
    enableSorting(document.getElementById("rows"));
    enableFiltering(rows);
    enableChoosing(rows);
  }
  for (const plot of document.querySelectorAll("[data-figure]")) {
    await new Promise((resume) => setTimeout(resume)); // let the browser show what is ready
    await draw(plot, unpack(parts[plot.dataset.figure]));
  }
  const map = document.getElementById("map");
  map.on("plotly_click", ({ points }) => {
    reveal(rows.find((row) => Number(row.dataset.position) === points[0].customdata));
  });
  document.getElementById("colouring")?.addEventListener("change", ({ target }) => {
    draw(map, unpack(parts[target.value]));
  });
  document.body.dataset.ready = "true";
}

start();
