// Narrows the ranking and the features' sections together. The page is complete without it.
const filter = document.getElementById("filter");
if (filter) {
  const [text, keptOnly] = filter.querySelectorAll("input");
  const rows = [...document.querySelectorAll(".ranking tbody tr")];
  const sections = document.querySelectorAll(".feature");
  const names = rows.map((row) => row.querySelector("a").textContent.toLowerCase());
  filter.hidden = false;
  filter.oninput = () => {
    const wanted = text.value.trim().toLowerCase();
    rows.forEach((row, at) => {
      const isShown = names[at].includes(wanted) && (!keptOnly.checked || row.dataset.kept === "1");
      row.hidden = sections[at].hidden = !isShown;
    });
    const shown = rows.filter((row) => !row.hidden).length;
    filter.querySelector("output").value = shown < rows.length ? `${shown} of ${rows.length}` : "";
  };
}
