// One cluster, tight cluster or module, opened.

function facts(group) {
  const {family} = group;
  const columns = groupColumns(family).filter(
    column =>
      column.name !== family.key && !column.is_detail && shown(column.get(group.at), column.kind),
  );
  const text = ({get, kind}) =>
    kind === "count" ? grouped(get(group.at)) : shown(get(group.at), kind);
  const entry = column =>
    element(
      "div",
      {title: column.meaning},
      element("dt", {}, column.heading),
      element("dd", {}, column.render?.(group.at) || text(column)),
    );
  return [
    element("dl", {className: "facts"}, columns.map(entry)),
    meanings(columns, "What these mean"),
  ];
}

function tightClustersOf(group) {
  const tight = data.families[1];
  const homes = valuesOf(tight?.clusters, "cluster");
  const within =
    group.family === tight || !homes
      ? []
      : tight.groups.filter(each => homes[each.at] === group.number);
  return (
    within.length > 0 &&
    section("Its tight clusters", element("div", {className: "cards"}, within.map(card)))
  );
}

function comparisons(group, name) {
  const table = group.family.comparisons;
  const numbers = valuesOf(table, "group");
  const rows = table ? range(numbers.length).filter(at => numbers[at] === group.number) : [];
  if (rows.length < 2) return null;
  const columns = readers(table).filter(column => column.name !== "group");
  const title = `${group.title} against ${data.reference}`;
  const draw = width => sampleForest(table, rows, width);
  return section(
    "Each sample against the reference",
    aside(
      `Whether the module comes later or weaker in a sample than in ${data.reference}. `,
      "Numbers are left out where the two have different shapes.",
    ),
    areMany(rows.length) && figure({name: `${name}-samples`, title, draw}),
    dataTable({name: `${name}-samples`, columns, rows, noun: "sample", first: 30}),
  );
}

function terms(group, name) {
  const {terms: table, most_terms: most} = group.family;
  const rows = group.terms;
  if (!table) return null;
  const note = !rows.length
    ? "No gene set is enriched at a q-value of 0.05 or less."
    : `These are ${rows.length < most ? "the" : `the first ${most}`} gene sets with a q-value of 0.05 or less.`;
  const columns = readers(table).filter(column => column.name !== "group");
  return section(
    "Enriched gene sets",
    aside(note),
    rows.length > 0 && dataTable({name: `${name}-terms`, columns, rows, noun: "term", first: 8}),
  );
}

function showGroup(group) {
  const {family} = group;
  const {layout} = data;
  const name = `${family.key}-${group.number}`;
  const title = `${group.title}: ${counted(group.members.length, "gene")}`;
  const figures = [];
  const picker = samplePicker(group, () => figures.forEach(each => each.redraw()));
  const kept = node => (figures.push(node), node);
  const openGene = gene => geneDialog(gene, group);
  const geneButton = (gene, text = nameOf(gene)) =>
    button(text, () => openGene(gene), {className: "link"});
  const modes = !curves
    ? [OVERLAID]
    : present([
        layout.series.length > 1 && OVERLAID,
        APART,
        layout.is_timed && timingColumn(group) && ALIGNED,
      ]);
  const canMap = group.in_heat_map.some(at => hasCurve(data.gene_of_member[group.members[at]]));
  const geneOf = member => data.gene_of_member[member];
  const columns = [
    ...geneColumns(geneOf, geneButton),
    ...withLinks(readers(data.members)).filter(
      column =>
        column.name !== family.key &&
        group.members.some(member => shown(column.get(member), column.kind)),
    ),
  ];
  const step = (by, text) => groupLink(family, family.groups[group.at + by]?.number, text);
  refill(
    byId("group"),
    element(
      "div",
      {className: "heading"},
      element("h1", {tabIndex: -1}, group.title),
      controls(
        present([
          step(-1, "← Previous"),
          element("a", {href: `#all-${family.key}`}, `All ${family.noun}s`),
          step(1, "Next →"),
        ]).flatMap((link, at) => [at ? " · " : "", link]),
      ),
    ),
    facts(group),
    group.curve.some(Number.isFinite) &&
      section(
        "Curves",
        picker.node,
        kept(
          switchedFigure(`${name}-curves`, title, modes, picker.chosen(), (mode, width) =>
            groupCurves(group, picker.chosen(), mode, width),
          ),
        ),
      ),
    canMap &&
      section(
        timingColumn(group) ? "Members in order of timing" : "Heat map",
        kept(
          figure({
            name: `${name}-heat-map`,
            title,
            draw: width => memberMap(group, picker.chosen(), width, openGene),
          }),
        ),
        timingColumn(group) && leaders(group, geneButton),
      ),
    columnOf(columns, "phase") &&
      section(
        "Phases",
        figure({name: `${name}-phases`, title, draw: width => phaseRose(group, width)}),
      ),
    comparisons(group, name),
    tightClustersOf(group),
    terms(group, name),
    section(
      "Members",
      dataTable({
        name: `${name}-members`,
        columns,
        rows: Array.from(group.members),
        noun: "gene",
        first: 25,
        genes: member => idOf(geneOf(member)),
      }),
    ),
  );
  const jump = heading =>
    button(
      heading.textContent,
      () => {
        Object.assign(heading, {tabIndex: -1}).focus({preventScroll: true});
        heading.scrollIntoView();
      },
      {className: "link"},
    );
  byId("group")
    .querySelector("section")
    .before(
      element(
        "div",
        {className: "controls jumps"},
        "Go to",
        [...byId("group").querySelectorAll("h2")].slice(1).map(jump),
      ),
    );
}
