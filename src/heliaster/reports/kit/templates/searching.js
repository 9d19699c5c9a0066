// Long tables, which DataTables searches, sorts and pages. See `Page.searchable_table`.
"use strict";

const ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
const asMarkup = (text) => text.replace(/[&<>]/g, (letter) => ESCAPES[letter]);
const NOT_KNOWN = '<span class="soft" title="Not known">–</span>';

// DataTables writes titles and cells as markup, so both are escaped here.
function columnOptions(column, place) {
  const isNumber = column.style === "number";
  const render = (cell, purpose) => {
    if (purpose === "display") return cell === null ? NOT_KNOWN : asMarkup(cell);
    if (purpose === "sort" && isNumber) return cell === null ? "" : parseFloat(cell.replaceAll(",", ""));
    return cell ?? "";
  };
  return {
    data: place,
    title: asMarkup(column.title),
    className: column.style,
    visible: !column.hidden,
    searchable: !isNumber,
    type: isNumber ? "num" : "string",
    render,
  };
}

// Return a menu of the words in one column, which keeps the rows that have the chosen word.
function filterMenu(table, column, place, rows) {
  const wordsOf = (cell) => (cell ?? "").split(" ").filter(Boolean);
  const counts = new Map();
  for (const word of rows.flatMap((row) => wordsOf(row[place]))) counts.set(word, (counts.get(word) ?? 0) + 1);
  const blank = rows.filter((row) => !row[place]).length;
  const choices = [
    ["all rows", () => true],
    [`any (${rows.length - blank})`, (words) => words.length > 0],
    [`none (${blank})`, (words) => words.length === 0],
    ...[...counts].sort().map(([word, count]) => [`${word} (${count})`, (words) => words.includes(word)]),
  ];
  const menu = element("select");
  menu.append(...choices.map(([text]) => new Option(text)));
  menu.addEventListener("change", () => {
    const keeps = choices[menu.selectedIndex][1];
    table.search.fixed(`column ${place}`, (_, row) => keeps(wordsOf(row[place]))).draw();
  });
  const label = element("label");
  label.append(`${column.title} `, menu);
  return label;
}

function drawTable(holder, DataTable) {
  const { columns, rows, keys, rowsShown } = pageData(`${holder.id}-settings`);
  const controls = element("div", { className: "controls" });
  const grid = element("table");
  holder.append(controls, grid);
  let chosenKey;
  const markChosen = () => all("tr[data-key]", grid).forEach((row) => row.setAttribute("aria-current", row.dataset.key === chosenKey));
  const table = new DataTable(grid, {
    data: rows,
    columns: columns.map(columnOptions),
    order: [],
    pageLength: rowsShown,
    autoWidth: false,
    layout: { topStart: null, topEnd: null, bottomStart: "info", bottomEnd: { paging: { buttons: 5, firstLast: false } } },
    language: { entries: { _: "rows", 1: "row" }, zeroRecords: "No row matches." },
    createdRow: (row, _, index) => {
      row.dataset.key = keys[index];
      row.tabIndex = 0;
    },
    drawCallback: markChosen,
  });

  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search the table" });
  search.addEventListener("input", () => table.search(holder.searchedFor(search.value)).draw());
  controls.append(search);
  columns.forEach((column, place) => column.filter && controls.append(filterMenu(table, column, place, rows)));

  const chooseRow = (event) => {
    const row = event.target.closest("tr[data-key]");
    if (!row) return;
    holder.mark(row.dataset.key);
    announceChoice(holder, row.dataset.key);
  };
  grid.addEventListener("click", chooseRow);
  grid.addEventListener("keydown", (event) => event.key === "Enter" && chooseRow(event));

  // Highlight a row and turn to its page, for a choice that was made elsewhere.
  holder.mark = (key) => {
    chosenKey = key;
    const place = table.rows({ search: "applied" }).indexes().indexOf(keys.indexOf(key));
    const page = Math.floor(place / rowsShown);
    if (place >= 0 && page !== table.page()) table.page(page).draw(false);
    markChosen();
  };
  // The page's own script may read the rows: by key, and those that pass the search and the filters.
  // It may also replace `searchedFor`, which turns what is typed into what is searched for.
  holder.searchedFor = (text) => text;
  holder.titles = columns.map((column) => column.title);
  holder.rowOf = (key) => rows[keys.indexOf(key)];
  holder.matches = () => table.rows({ search: "applied" }).indexes().toArray().map((index) => [keys[index], rows[index]]);
  table.on("search", () => holder.dispatchEvent(new Event("narrow")));
  grid.parentElement.classList.add("scroll");
  watchWidth(grid.parentElement);
}

// Resolves once every searchable table is drawn.
const tablesReady = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve))
  .then(() => import("datatables"))
  .then(({ jQuery }) => all(".searchable").forEach((holder) => drawTable(holder, jQuery.fn.dataTable)));
