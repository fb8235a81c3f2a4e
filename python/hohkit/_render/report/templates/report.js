// Sorts tables, and lets the parts of a figure select rows of the table below it.

const alphabetical = new Intl.Collator(undefined, { numeric: true }).compare;

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

  const numeric = heading.classList.contains("number");
  const compare = numeric ? (a, b) => a - b || 0 : alphabetical;
  const body = heading.closest("table").tBodies[0];
  const entries = Array.from(body.rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    const key = numeric ? Number(cell.dataset.value.replace("inf", "Infinity")) : cell.textContent;
    return { row, key, empty: cell.textContent === "" };
  });
  entries.sort((a, b) => a.empty - b.empty || sign * compare(a.key, b.key));
  body.replaceChildren(...entries.map((entry) => entry.row));
}

// Lists the rows of the part called `name`, or all rows for null.
function select(pair, name) {
  let chosen = null;
  for (const part of pair.querySelectorAll("[data-link]")) {
    const selected = part.dataset.link === name;
    part.classList.toggle("selected", selected);
    if (part.hasAttribute("data-rows")) {
      part.setAttribute("aria-pressed", selected);
      if (selected) chosen = part;
    }
  }
  const wanted = new Set(chosen?.dataset.rows.split(" "));
  for (const row of pair.querySelectorAll("tbody tr")) row.hidden = !!chosen && !wanted.has(row.dataset.row);

  const count = Number(chosen?.dataset.count);
  pair.querySelector("[role=status]").textContent = chosen
    ? `${chosen.getAttribute("aria-label")}: ${count.toLocaleString("en")} ${count === 1 ? "row" : "rows"}`
    : "";
  pair.querySelector(".hint").hidden = !!chosen;
  pair.querySelector(".reset").hidden = !chosen;
}

function activate(target) {
  const part = target.closest("[data-link]");
  const pair = target.closest(".linked");
  if (target.closest("th")) sortBy(target.closest("th"));
  else if (target.closest(".reset")) select(pair, null);
  else if (part && pair) select(pair, part.classList.contains("selected") ? null : part.dataset.link);
}

// A notebook runs this script once for each output.
if (!window.hohkitListens) {
  window.hohkitListens = true;
  document.addEventListener("click", ({ target }) => target.closest(".hohkit") && activate(target));
  document.addEventListener("keydown", (event) => {
    const pair = event.target.closest?.(".hohkit .linked");
    if (!pair) return;
    if (event.key === "Escape") select(pair, null);
    if (["Enter", " "].includes(event.key) && event.target.matches("[data-link]")) {
      event.preventDefault();
      activate(event.target);
    }
  });
}
