"use strict";
const PAGE_ROWS = 12;
const UNPAGED_ROWS = 18;
const collator = new Intl.Collator("en", { numeric: true });

// A column of whole numbers shows no decimals; any other shows three digits.
function formatted(value, whole) {
  if (typeof value !== "number") return value ?? "";
  const size = Math.abs(value);
  if (size >= 1e4) return Math.round(value).toLocaleString("en");
  if (whole || value === 0) return String(value);
  if (size < 1e-3) return value.toExponential(1);
  return size >= 100 ? value.toFixed(size < 1e3 ? 1 : 2) : value.toPrecision(3);
}

// As in the result's own TSV files, an apostrophe keeps a spreadsheet from running text as a formula.
function tsvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^[=+\-@\t\r']/.test(value) ? "'" + value : value;
  return /[\t\r\n"]/.test(text) ? '"' + text.replaceAll('"', '""') + '"' : text;
}

function download(name, rows) {
  const text = rows.map((row) => row.map(tsvCell).join("\t") + "\n").join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/tab-separated-values" }));
  link.download = name.toLowerCase().replace(/[^a-z0-9]+/g, "-") + ".tsv";
  link.click();
}

function setUpTable(box) {
  const part = (selector) => box.querySelector(selector);
  const { columns, rows, cut } = JSON.parse(part("script").textContent);
  const numeric = columns.map((_, i) => rows.some((row) => typeof row[i] === "number"));
  const whole = columns.map((_, i) => rows.every((row) => typeof row[i] !== "number" || Number.isInteger(row[i])));
  const step = rows.length > UNPAGED_ROWS ? PAGE_ROWS : UNPAGED_ROWS;
  let found = rows;
  let first = 0;

  function show() {
    part("tbody").replaceChildren();
    for (const row of found.slice(first, first + step)) {
      const line = part("tbody").insertRow();
      row.forEach((value, i) => {
        Object.assign(line.insertCell(), { textContent: formatted(value, whole[i]), title: value ?? "", className: numeric[i] ? "number" : "" });
      });
    }
    const last = Math.min(first + step, found.length);
    const paged = found.length > step;
    const count = paged ? `Rows ${first + 1} to ${last} of ${found.length.toLocaleString("en")}.` : found.length ? "" : "No row matches.";
    part(".count").textContent = `${count} ${cut}`;
    part(".pages").hidden = !paged;
    part(".previous").disabled = first === 0;
    part(".next").disabled = last === found.length;
  }

  function search() {
    const query = part("input").value.trim().toLowerCase();
    found = rows.filter((row) => row.some((value) => String(value ?? "").toLowerCase().includes(query)));
    first = 0;
    show();
  }

  function sort(i, heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of box.querySelectorAll("th")) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    rows.sort(({ [i]: a }, { [i]: b }) => {
      if (a === null || b === null) return (a === null) - (b === null);
      return sign * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
    });
    search();
  }

  const headings = part("thead").insertRow();
  columns.forEach((name, i) => {
    const heading = headings.appendChild(document.createElement("th"));
    heading.className = numeric[i] ? "number" : "";
    Object.assign(heading.appendChild(document.createElement("button")), { textContent: name.replace(/(?<=...)_/g, "_\u200b"), onclick: () => sort(i, heading) });
  });
  part("input").oninput = search;
  part(".previous").onclick = () => { first -= step; show(); };
  part(".next").onclick = () => { first += step; show(); };
  part(".download").onclick = () => download(part("h3").textContent, [columns, ...found]);
  show();
}

for (const box of document.querySelectorAll(".table:has(script)")) setUpTable(box);
for (const picker of document.querySelectorAll(".picker")) {
  const select = picker.querySelector("select");
  select.onchange = () => picker.querySelectorAll(".item").forEach((item, i) => { item.hidden = i !== select.selectedIndex; });
}
