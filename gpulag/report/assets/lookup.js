// From names to genes, and from genes to their rows in the result's table.

const MOST_PARTIAL_MATCHES = 500;
let genesByName;
let membersByGene;

function appendTo(map, key, value) {
  const values = map.get(key);
  if (!values) map.set(key, [value]);
  else if (values.at(-1) !== value) values.push(value);
}

/** Case can tell genes apart, as in flies, so it is ignored only where nothing matches with it. */
function genesNamed(name) {
  if (!genesByName) {
    genesByName = new Map();
    data.reasons.forEach((_, gene) =>
      spellingsOf(gene).forEach(each => appendTo(genesByName, each.toLowerCase(), gene)),
    );
  }
  const alike = genesByName.get(name.toLowerCase()) ?? [];
  const exact = alike.filter(gene => spellingsOf(gene).includes(name));
  return exact.length ? exact : alike;
}

/** A gene's ID and texts, and their parts: a probe can list several symbols, and an ID a version. */
function spellingsOf(gene) {
  const texts = data.genes.map(column => column.values[gene].trim()).filter(Boolean);
  return texts.flatMap(text => [
    text,
    ...text.split(/\s*(?:\/\/\/|[;|])\s*/),
    text.replace(/^(ENS\w+)\.\d+$/, "$1"),
  ]);
}

/** In a table of clusters, a row without one is of a gene that was set aside. */
function membersOf(gene) {
  if (!membersByGene) {
    membersByGene = new Map();
    const numbers = valuesOf(data.members, "cluster");
    data.gene_of_member.forEach(
      (each, member) =>
        (!numbers || Number.isFinite(numbers[member])) && appendTo(membersByGene, each, member),
    );
  }
  return membersByGene.get(gene) ?? [];
}

/** A name as it was before this page's own copy, a CSV file, R or Python put quotes around it. */
function unquoted(name) {
  const cell = name.replace(/^"(.*)"$/s, (_, text) => text.replaceAll('""', '"'));
  const bare = name.replace(/^(?:c?[([{])?["']?|["']?[)\]}]?$/g, "");
  return [name, cell, cell.replace(/^'/, ""), bare].find(each => genesNamed(each).length) ?? name;
}

/** `[name, genes]` for each name in the text. One name that matches no gene may be part of some. */
function lookUp(text) {
  const split = (piece, [mark, ...finer]) =>
    !mark || genesNamed(unquoted(piece)).length
      ? [unquoted(piece)]
      : piece
          .split(mark)
          .map(each => each.trim())
          .filter(Boolean)
          .flatMap(each => split(each, finer));
  const query = text.trim();
  const names = query ? [...new Set(split(query, [/[\r\n]+/, /[\t,;]+/, /\s+/]))] : [];
  const found = names.map(name => [name, genesNamed(name)]);
  if (!query || found.some(([, genes]) => genes.length)) return {found};
  const part = query.toLowerCase();
  const partial = range(data.reasons.length).filter(gene =>
    data.genes.some(column => column.values[gene].toLowerCase().includes(part)),
  );
  return partial.length
    ? {found: [[query, partial.slice(0, MOST_PARTIAL_MATCHES)]], partial: partial.length}
    : {found};
}
