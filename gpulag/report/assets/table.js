// A table that sorts and filters all of its rows, and shows as many as the reader asks for.

const LONG_TEXT = 40;
const MORE_ROWS = 200;
const collator = new Intl.Collator("en", {numeric: true});

/** Columns with a `get` for each row. `position` finds the row in the column's values. */
function readers(table, position = row => row) {
  return table.map(column => ({...column, get: row => column.values[position(row)]}));
}

function meanings(columns, label = "What the columns mean") {
  const entries = columns
    .filter(column => column.meaning)
    .map(column => [element("dt", {}, column.heading), element("dd", {}, column.meaning)]);
  return (
    entries.length > 0 &&
    element(
      "details",
      {className: "meanings"},
      element("summary", {}, label),
      element("dl", {}, entries),
    )
  );
}

/** A column may have `render`, which makes a cell's content. `genes` names a row's gene, to copy. */
function dataTable({name, columns, rows, noun = "row", first = 15, genes}) {
  const state = {rows, matches: rows, limit: first, sorted: null, isDetailed: false};
  const head = element("tr");
  const body = element("tbody");
  const count = element("span", {className: "count", role: "status"});
  const visible = () => columns.filter(column => state.isDetailed || !column.is_detail);
  const more = button("Show more", () => showRows(state.limit + MORE_ROWS));
  const all = button("Show all", () => showRows(Infinity));
  const filter = element("input", {
    type: "search",
    placeholder: "Filter",
    ariaLabel: `Filter the ${noun}s`,
    oninput: applyFilter,
  });

  function cell(column, row) {
    const text = shown(column.get(row), column.kind);
    const special = column.render?.(row);
    const isLong = !special && text.length > LONG_TEXT;
    const className = column.kind !== "text" ? "number" : isLong ? "long" : "";
    return element("td", {className}, special || text);
  }

  function showRows(limit = state.limit) {
    const some = state.matches.slice(0, limit);
    const shownColumns = visible();
    const total = state.matches.length;
    const fragment = new DocumentFragment();
    for (const row of some)
      fragment.append(
        element(
          "tr",
          {},
          shownColumns.map(column => cell(column, row)),
        ),
      );
    body.replaceChildren(fragment);
    state.limit = limit;
    all.hidden = some.length === total;
    more.hidden = total <= some.length + MORE_ROWS;
    count.textContent =
      (some.length < total ? `Showing ${grouped(some.length)} of ` : "") +
      counted(total, noun) +
      (total < rows.length ? `, filtered from ${grouped(rows.length)}` : "");
  }

  function showHead() {
    head.replaceChildren(
      ...visible().map(column => {
        const heading = element(
          "th",
          {scope: "col", className: column.kind === "text" ? "" : "number"},
          button(column.heading, () => sort(column, heading), {title: column.meaning ?? ""}),
        );
        return heading;
      }),
    );
  }

  function sort(column, heading) {
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of head.children) other.ariaSort = null;
    heading.ariaSort = direction > 0 ? "ascending" : "descending";
    const compare = column.kind === "text" ? collator.compare : (a, b) => (a > b) - (a < b);
    const isEmpty = value => value === "" || value === undefined || Number.isNaN(value);
    state.rows = state.rows
      .map(row => [column.get(row), row])
      .sort(([a], [b]) => isEmpty(a) - isEmpty(b) || direction * compare(a, b))
      .map(([, row]) => row);
    applyFilter();
  }

  function applyFilter() {
    const words = filter.value.trim().toLowerCase();
    const texts = columns.filter(column => column.kind === "text");
    state.matches = !words
      ? state.rows
      : state.rows.filter(row =>
          texts.some(column => column.get(row)?.toLowerCase().includes(words)),
        );
    showRows();
  }

  function copyGenes() {
    const names = [...new Set(state.matches.map(genes))].filter(each => each !== undefined);
    copy(asTsv(names.map(each => [each])), counted(names.length, "gene"));
  }

  const whole = () =>
    asTsv([
      columns.map(column => column.name),
      ...state.matches.map(row => columns.map(column => column.get(row))),
    ]);
  const details = element(
    "label",
    {},
    element("input", {
      type: "checkbox",
      onchange: event => {
        state.isDetailed = event.target.checked;
        showHead();
        showRows();
      },
    }),
    "All columns",
  );
  showHead();
  showRows();
  const node = element(
    "div",
    {className: "table", id: `table-${name}`},
    controls(
      rows.length > first && columns.some(column => column.kind === "text") && filter,
      genes && button("Copy genes", copyGenes),
      button("Copy table", () => copy(whole(), counted(state.matches.length, noun))),
      button("Download", () => download(`${name}.tsv`, whole(), "text/tab-separated-values")),
      columns.some(column => column.is_detail) && details,
    ),
    element("div", {className: "wide"}, element("table", {}, element("thead", {}, head), body)),
    controls(count, more, all),
    meanings(columns),
  );
  let before;
  return whenPrinting(node, isPrinting => {
    if (isPrinting) before = state.limit;
    showRows(isPrinting ? Infinity : before);
  });
}
