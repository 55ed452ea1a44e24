// Where the page starts. _html.py joins these modules into one script, so no two may share a top-level name.
import { Browser } from "./browser.js";
import { part } from "./data.js";
import { all, breakable, byId, fill, make } from "./dom.js";
import { showComparison } from "./evidence.js";
import { Keys } from "./keys.js";
import { draw, fitToPaper } from "./plots.js";

const browser = new Browser(part(byId("browser").dataset.part));
new Keys(browser);

/** @param {boolean} isPrinting */
function setPrinting(isPrinting) {
  browser.isPrinting = isPrinting;
  browser.update({});
  fitToPaper(isPrinting);
}

/** @param {number} number as in rows.csv */
function revealNumber(number) {
  const row = browser.rows.byNumber.get(number);
  if (row !== undefined) return browser.reveal(row);
  browser.refilter({ search: `Row ${number}`, subset: null });
  byId("search").scrollIntoView({ block: "nearest" });
}

const links = all("section[id] > h2").map((heading) => {
  const link = make("a", { href: `#${heading.parentElement?.id}` }, heading.textContent);
  link.addEventListener("click", (event) => {
    event.preventDefault(); // in a notebook's frame, it would load the notebook itself
    heading.parentElement?.scrollIntoView();
  });
  return link;
});
fill(all("nav")[0], ...links);
for (const element of all("#confusions :is(td, th), #validation :is(td, th, small), #claims td, #counts td")) {
  for (const node of [...element.childNodes]) if (node instanceof Text) node.replaceWith(...breakable(node.data));
}
for (const image of all("[data-picture]")) {
  Object.assign(image, browser.rows.pictureAttributes(browser.rows.byNumber.get(Number(image.dataset.picture)) ?? -1));
}
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
for (const link of all("[data-row]")) link.addEventListener("click", () => revealNumber(Number(link.dataset.row)));
for (const link of all("[data-subset]")) {
  link.addEventListener("click", () => {
    browser.refilter({ search: "", subset: link.dataset.subset });
    browser.move(0, true);
  });
}

for (const element of all("[data-figure], [data-comparison]")) {
  await new Promise((resume) => setTimeout(resume)); // let the browser show what is ready
  await (element.dataset.figure ? draw(element, part(element.dataset.figure)) : showComparison(element));
}
/** @type {any} Plotly adds `on`. An audit without measurements has no map. */
const map = document.getElementById("map");
map?.on("plotly_click", (/** @type {any} */ { points }) => revealNumber(points[0].customdata));
for (const choice of /** @type {HTMLInputElement[]} */ (all("#colouring input"))) {
  choice.checked = choice.defaultChecked; // whatever Back has restored
  choice.addEventListener("change", () => draw(map, part(choice.value)));
}
document.body.dataset.ready = "true";
