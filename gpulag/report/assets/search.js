// The view that finds genes.

const TYPING_PAUSE = 150;

function showMatches(text, results) {
  const {found, partial} = lookUp(text);
  const rows = found.flatMap(([name, genes]) =>
    genes.length
      ? genes.flatMap(gene =>
          (membersOf(gene).length ? membersOf(gene) : [-1]).map(member => ({name, gene, member})),
        )
      : [{name, gene: -1, member: -1}],
  );
  if (!rows.length) return refill(results);
  const genes = [...new Set(rows.map(row => row.gene))].filter(gene => gene >= 0);
  const absent = rows.filter(row => row.gene < 0).length;
  const setAside = genes.filter(gene => data.reasons[gene]).length;
  const tally = [
    ...tallyOf(genes.filter(gene => !data.reasons[gene])),
    [setAside, "set aside"],
    [absent, answer(-1)],
  ];
  const summary = partial
    ? `No gene has exactly this name. It is part of the name or text of ${counted(partial, "gene")}${partial > genes.length ? `, of which these are the first ${genes.length}` : ""}.`
    : `${tally
        .filter(([count]) => count)
        .map(([count, words]) => `${counted(count, "gene")} ${count === 1 ? "is" : "are"} ${words}`)
        .join("; ")}.`;
  const columns = [
    {name: "query", heading: "you asked for", kind: "text", get: row => row.name},
    ...geneColumns(row => row.gene, geneLink),
    ...answerColumns(rows),
  ];
  refill(
    results,
    element("p", {id: "tally", role: "status"}, summary),
    genes.length === 1 && genePanel(genes[0]),
    genes.length > 1 && curves && aside("Click a gene to see its curve."),
    dataTable({name: "genes", columns, rows, first: 25, genes: row => idOf(row.gene)}),
  );
}

function setUpSearch() {
  const results = element("div");
  const search = () => showMatches(box.value, results);
  const box = element("textarea", {
    id: "names",
    rows: 3,
    spellcheck: false,
    ariaLabel: "Gene IDs or symbols",
    oninput: () => {
      clearTimeout(box.timer);
      box.timer = setTimeout(search, TYPING_PAUSE);
    },
  });
  byId("search").append(
    element("h1", {tabIndex: -1}, "Find genes"),
    aside("Type a gene's ID or symbol, or paste a list."),
    box,
    results,
  );
  const quick = byId("quick-search").querySelector("input");
  byId("quick-search").onsubmit = event => {
    event.preventDefault();
    [box.value, quick.value] = [quick.value, ""];
    location.hash = "#genes";
    search();
  };
}
