// Finding genes, and showing one.

const MOST_PARTIAL_MATCHES = 500, MOST_GROUPS_OF_A_GENE = 200, TYPING_PAUSE = 150;
let genesByName, membersByGene;

function appendTo(map, key, value) {
  const values = map.get(key);
  if (!values) map.set(key, [value]);
  else if (values.at(-1) !== value) values.push(value);
}

/** Case can tell genes apart, as in flies, so it is ignored only where nothing matches with it. */
function genesNamed(name) {
  if (!genesByName) {
    genesByName = new Map();
    data.reasons.forEach((_, gene) => spellingsOf(gene).forEach(each => appendTo(genesByName, each.toLowerCase(), gene)));
  }
  const alike = genesByName.get(name.toLowerCase()) ?? [], exact = alike.filter(gene => spellingsOf(gene).includes(name));
  return exact.length ? exact : alike;
}

/** A gene's ID and texts, and their parts: a probe can list several symbols, and an ID a version. */
function spellingsOf(gene) {
  const texts = data.genes.map(column => column.values[gene].trim()).filter(Boolean);
  return texts.flatMap(text => [text, ...text.split(/\s*(?:\/\/\/|[;|])\s*/), text.replace(/^(ENS\w+)\.\d+$/, "$1")]);
}

function membersOf(gene) {
  if (!membersByGene) {
    membersByGene = new Map();
    const numbers = valuesOf(data.members, "cluster");
    data.gene_of_member.forEach((each, member) => Number.isFinite(numbers[member]) && appendTo(membersByGene, each, member));
  }
  return membersByGene.get(gene) ?? [];
}

function groupsOf(gene) {
  return present(membersOf(gene).map(member => data.families.map(family => family.byNumber.get(valuesOf(data.members, family.key)[member]))));
}

function answer(gene, member) {
  const [{noun, is_whole: isWhole}] = data.families;
  if (gene < 0) return data.has_all_genes ? "not in the data" : `in no ${noun}, or not in the data`;
  if (member >= 0) return `in ${noun} ${valuesOf(data.members, "cluster")[member]}`;
  if (data.reasons[gene]) return `set aside, because: ${data.reasons[gene]}`;
  return isWhole ? `in no ${noun}` : `in no ${noun} of this page`;
}

/** `[name, genes]` for each name in the text. One name that matches no gene may be part of some. */
function lookUp(text) {
  const split = (piece, [mark, ...finer]) => !mark || genesNamed(piece).length ? [piece]
    : piece.split(mark).map(each => each.trim()).filter(Boolean).flatMap(each => split(each, finer));
  const query = text.trim(), names = query ? [...new Set(split(query, [/[\r\n]+/, /[\t,;]+/, /\s+/]))] : [];
  const found = names.map(name => [name, genesNamed(name)]);
  if (!query || found.some(([, genes]) => genes.length)) return {found};
  const part = query.toLowerCase();
  const partial = range(data.reasons.length).filter(gene => data.genes.some(column => column.values[gene].toLowerCase().includes(part)));
  return partial.length ? {found: [[query, partial.slice(0, MOST_PARTIAL_MATCHES)]], partial: partial.length} : {found};
}

function genePanel(gene, first) {
  const groups = groupsOf(gene), names = [...new Set([nameOf(gene), idOf(gene)])], node = element("div", {className: "gene"});
  const title = names.length > 1 ? `${names[0]} (${names[1]})` : names[0], listed = groups.slice(0, MOST_GROUPS_OF_A_GENE);
  const texts = data.genes.map(column => column.values[gene]).filter(text => text && !names.includes(text));
  const show = (group, wasChosen) => {
    const picker = samplePicker(group, () => plot.redraw()), at = group?.members.findIndex(member => data.gene_of_member[member] === gene);
    const modes = data.layout.series.length > 1 ? [OVERLAID, APART] : [OVERLAID];
    const plot = hasCurve(gene) && switchedFigure(`gene-${idOf(gene)}`, title, modes, picker.chosen(), (mode, width) => geneCurves(gene, group, at, picker.chosen(), mode, width));
    const select = element("select", {onchange: () => show(listed[select.selectedIndex], true)}, listed.map(each => element("option", {selected: each === group}, each.title)));
    refill(node, element("h3", {}, title), texts.length > 0 && aside(texts.join(" · ")),
      element("p", {}, group ? ["In ", groupLink(group.family, group.number, group.title.toLowerCase()), "."] : `${capital(answer(gene, membersOf(gene)[0] ?? -1))}.`),
      groups.length > 1 && controls(element("label", {}, "Draw it over", select)),
      plot ? [picker.node, plot] : aside(curves ? "This gene's curve did not fit in the page. values.tsv has its values." : "This result was saved without its values, so there is no curve."));
    if (wasChosen) select.focus();
  };
  if (first && !listed.includes(first)) listed.push(first);
  show(first ?? groups[0]);
  return node;
}

function geneDialog(gene, group) {
  const close = () => {
    refill(dialog);
    dialog.remove();
  };
  const dialog = element("dialog", {ariaLabel: nameOf(gene), onclose: close}, element("form", {}, button("Close", () => dialog.close())), genePanel(gene, group));
  document.body.append(dialog);
  dialog.showModal();
}

function showMatches(text, results) {
  const {found, partial} = lookUp(text), [{noun}] = data.families;
  const rows = found.flatMap(([name, genes]) => genes.length
    ? genes.flatMap(gene => (membersOf(gene).length ? membersOf(gene) : [-1]).map(member => ({name, gene, member})))
    : [{name, gene: -1, member: -1}]);
  if (!rows.length) return refill(results);
  const genes = [...new Set(rows.map(row => row.gene))].filter(gene => gene >= 0), absent = rows.filter(row => row.gene < 0).length;
  const placed = genes.filter(gene => membersOf(gene).length).length, setAside = genes.filter(gene => data.reasons[gene]).length;
  const tally = [[placed, `in a ${noun}`], [genes.length - placed - setAside, `in no ${noun}`], [setAside, "set aside"], [absent, answer(-1)]];
  const summary = partial ? `No gene has exactly this name. It is part of the name or text of ${counted(partial, "gene")}${partial > genes.length ? `, of which these are the first ${genes.length}` : ""}.`
    : `${tally.filter(([count]) => count).map(([count, words]) => `${counted(count, "gene")} ${count === 1 ? "is" : "are"} ${words}`).join("; ")}.`;
  const columns = [
    {name: "query", heading: "you asked for", kind: "text", get: row => row.name},
    ...geneColumns(row => row.gene, (gene, name) => button(name, () => geneDialog(gene), {className: "link"})),
    {name: "answer", heading: "where it is", kind: "text", get: row => answer(row.gene, row.member), meaning: `A gene that was set aside took no part in the analysis. A gene in no ${noun} took part, and fitted none.`},
    ...withLinks(readers(data.members, row => row.member)).filter(() => placed),
  ];
  refill(results, element("p", {id: "tally", role: "status"}, summary), genes.length === 1 && genePanel(genes[0]),
    genes.length > 1 && curves && aside("Click a gene to see its curve."),
    dataTable({name: "genes", columns, rows, first: 25, genes: row => idOf(row.gene)}));
}

function setUpSearch() {
  const results = element("div"), search = () => showMatches(box.value, results);
  const box = element("textarea", {id: "names", rows: 3, spellcheck: false, ariaLabel: "Gene IDs or symbols", oninput: () => {
    clearTimeout(box.timer);
    box.timer = setTimeout(search, TYPING_PAUSE);
  }});
  byId("search").append(element("h1", {tabIndex: -1}, "Find genes"), aside("Type a gene's ID or symbol, or paste a list."), box, results);
  const quick = byId("quick-search").querySelector("input");
  byId("quick-search").onsubmit = event => {
    event.preventDefault();
    [box.value, quick.value] = [quick.value, ""];
    location.hash = "#genes";
    search();
  };
}
