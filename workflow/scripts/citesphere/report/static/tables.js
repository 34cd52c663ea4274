// Sorting for every table, and the search of the antibody table.

const collator = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const numeric = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const sign = before === "ascending" || (!before && numeric) ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: numeric ? cell.dataset.value : cell.textContent.trim() };
  });
  // Empty values go last either way.
  keyed.sort((a, b) => !a.key - !b.key || sign * (numeric ? a.key - b.key : collator.compare(a.key, b.key)));
  body.append(...keyed.map(({ row }) => row));
}

function search(query) {
  const plain = (text) => text.toLowerCase().replace(/[\s._-]/g, "");
  const rows = [...byId("antibody-table").tBodies[0].rows];
  for (const row of rows) row.hidden = !plain(row.dataset.search).includes(plain(query));
  const box = byId("antibody-table").parentElement;
  const found = query ? `${rows.filter((row) => !row.hidden).length} of ` : "";
  const more = box.scrollHeight > box.clientHeight + 1 ? "; scroll the table for more" : "";
  byId("antibody-count").value = `${found}${rows.length} in the panel${more}`;
}

for (const button of document.querySelectorAll(".sortable thead button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
if (byId("antibody-search")) {
  byId("antibody-search").addEventListener("input", (event) => search(event.target.value));
  search("");
}
