// The opening view of a timing result, and its answers to a search.

const isCalled = member => Boolean(valuesOf(data.members, "direction")[member]);

function answer(gene, member) {
  if (gene < 0) return data.has_all_genes ? "not in the data" : "set aside, or not in the data";
  if (member < 0) return `set aside, because: ${data.reasons[gene]}`;
  return isCalled(member) ? data.adjective : `not called as ${data.adjective}`;
}

function tallyOf(genes) {
  const called = genes.filter(gene => membersOf(gene).some(isCalled)).length;
  return [
    [called, data.adjective],
    [genes.length - called, `not called as ${data.adjective}`],
  ];
}

function answerColumns(rows) {
  const get = row => answer(row.gene, row.member);
  return [
    {name: "answer", heading: "answer", kind: "text", get},
    ...(rows.some(row => row.member >= 0) ? readers(data.members, row => row.member) : []),
  ];
}

function allGenes() {
  const geneOf = member => data.gene_of_member[member];
  const order = data.on_order && `${data.on_order} come first. `;
  return [
    aside(
      `A row for each gene that was analysed, in each sample. ${order}Click a gene to see its curve.`,
    ),
    dataTable({
      name: "timing",
      columns: [...geneColumns(geneOf, geneLink), ...readers(data.members)],
      rows: Array.from(data.order),
      first: 20,
      genes: member => idOf(geneOf(member)),
    }),
  ];
}

function wholeTable(name, table, noun) {
  const rows = range(table[0].values.length);
  return rows.length > 0 && dataTable({name, columns: readers(table), rows, noun, first: 8});
}

function showOverview() {
  const part = (id, ...content) => Object.assign(section(...content), {id});
  const {terms, libraries} = data;
  byId("overview").append(
    ...present([
      data.waves.length > 0 &&
        part(
          "waves",
          `${capital(data.adjective)} genes, in order of ${data.when.name}`,
          waveFigure(),
        ),
      part("all-genes", "Genes", allGenes()),
      terms &&
        part(
          "terms",
          "Enriched gene sets",
          aside(
            terms[0].values.length
              ? `Those with a q-value of 0.05 or less, up to ${data.most_terms} for each list of genes.`
              : "No gene set is enriched at a q-value of 0.05 or less.",
          ),
          wholeTable("terms", terms, "term"),
        ),
      libraries &&
        part(
          "libraries",
          "Libraries",
          aside("Any that are suspect come first, and then those with the least weight."),
          wholeTable("libraries", libraries, "row"),
        ),
    ]),
  );
}
