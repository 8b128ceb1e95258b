// Sorts tables and switches views. A notebook runs it once for each result, and needs it once.
if (!window.nnproveListens) {
  window.nnproveListens = true;

  document.addEventListener("change", ({ target }) => {
    const views = target.closest(".nnprove .picker")?.querySelectorAll(".view") ?? [];
    views.forEach((view, position) => (view.hidden = position !== target.selectedIndex));
  });

  document.addEventListener("click", ({ target }) => {
    const heading = target.closest(".nnprove th");
    if (!heading) return;
    const isDescending = heading.ariaSort === "ascending";
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = isDescending ? "descending" : "ascending";

    const body = heading.closest("table").tBodies[0];
    const words = new Intl.Collator("en", { numeric: true });
    const keyed = [...body.rows].map((row) => ({ row, text: row.cells[heading.cellIndex].textContent }));
    const order = (a, b) => a.text - b.text || words.compare(a.text, b.text);
    keyed.sort((a, b) => !a.text - !b.text || (isDescending ? order(b, a) : order(a, b)));
    body.replaceChildren(...keyed.map(({ row }) => row));
  });
}
