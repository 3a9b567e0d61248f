// A click on a column's heading sorts its table, with the best score first.
for (const heading of document.querySelectorAll("th[scope=col]")) {
  heading.addEventListener("click", () => {
    const numeric = heading.classList.contains("number");
    const before = heading.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : !numeric || heading.textContent.includes("↓");
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].sort((first, second) => {
      const [a, b] = [first, second].map(row => row.cells[heading.cellIndex]);
      const absent = numeric && ("value" in b.dataset) - ("value" in a.dataset);
      const order = numeric ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
      return absent || (ascending ? order : -order) || 0;
    });
    body.append(...rows);
  });
}
