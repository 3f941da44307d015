// Which groups a gene is in, and how a search says so.

function groupsOf(gene) {
  return present(
    membersOf(gene).map(member =>
      data.families.map(family => family.byNumber.get(valuesOf(data.members, family.key)[member])),
    ),
  );
}

function answer(gene, member) {
  const [{noun, is_whole: isWhole}] = data.families;
  if (gene < 0) return data.has_all_genes ? "not in the data" : `in no ${noun}, or not in the data`;
  if (member >= 0) return `in ${noun} ${valuesOf(data.members, "cluster")[member]}`;
  if (data.reasons[gene]) return `set aside, because: ${data.reasons[gene]}`;
  return isWhole ? `in no ${noun}` : `in no ${noun} of this page`;
}

/** `[count, words]` for genes that were analysed. */
function tallyOf(genes) {
  const [{noun}] = data.families;
  const placed = genes.filter(gene => membersOf(gene).length).length;
  return [
    [placed, `in a ${noun}`],
    [genes.length - placed, `in no ${noun}`],
  ];
}

/** For rows `{gene, member}`. */
function answerColumns(rows) {
  const [{noun}] = data.families;
  const isAnyPlaced = rows.some(row => row.member >= 0);
  return [
    {
      name: "answer",
      heading: "where it is",
      kind: "text",
      get: row => answer(row.gene, row.member),
      meaning: `A gene that was set aside took no part in the analysis. A gene in no ${noun} took part, and fitted none.`,
    },
    ...(isAnyPlaced ? withLinks(readers(data.members, row => row.member)) : []),
  ];
}
