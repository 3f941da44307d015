// The heat map of all groups, and that of one group's members.

function overviewMap(family, width) {
  const groups = Array.from(family.overview, at => family.groups[at]);
  const rows = groups.map(group => ({
    name: `${group.title} (${grouped(group.members.length)})`,
    values: group.curve.map((value, at) => (group.shown[at] ? value : NaN)),
  }));
  const caption =
    `Each row is a ${family.noun}'s curve${rows.length > data.style.most_named_rows ? "" : ", with its number of genes in brackets"}. ` +
    "The rows are in the order of their peaks. Click one to open it." +
    (rows.length > TALLEST_HEAT_MAP
      ? " There are more rows than pixels, so some are hidden."
      : "") +
    (rows.some(row => row.values.some(Number.isNaN))
      ? ` Grey marks where a ${family.noun} is not found, or has no values.`
      : "");
  const onclick = point => (location.hash = addressOf(groups[point.y]));
  return {
    ...heatMap(rows, data.layout.series, width, {yTitle: counted(groups.length, family.noun)}),
    caption,
    onclick,
  };
}

function memberMap(group, chosen, width, onGene) {
  const drawn = Array.from(group.in_heat_map).filter(at =>
    hasCurve(data.gene_of_member[group.members[at]]),
  );
  const members = drawn.map(at => group.members[at]);
  const timing = timingColumn(group);
  const rows = drawn.map((at, row) => ({
    name: nameOf(data.gene_of_member[members[row]]),
    values: standardised(group, at),
  }));
  const order = timing ? `in order of ${timing.name}` : "from the most typical down";
  chosen = chosen.length ? chosen : data.layout.series;
  const picture = heatMap(rows, chosen, width, {
    yTitle: `${counted(rows.length, "gene")}, ${order}`,
    share: timing ? 0.74 : 1,
  });
  if (group.window) picture.traces.push(veil(group, members, chosen));
  const caption = [
    `Each row is a gene, ${order}.`,
    rows.length < group.members.length &&
      `These are ${rows.length} of the ${grouped(group.members.length)} members, taken evenly.`,
    onStandardising(group),
    group.window && "Times outside a gene's window are pale.",
    rows.some(row => row.values.some(Number.isNaN)) && "Missing values are grey.",
    timing && addTimingPanel(picture, members, timing),
  ];
  return {
    ...picture,
    caption: present(caption).join(" "),
    onclick: point => onGene(data.gene_of_member[members[point.y]]),
  };
}

/** Half-white cells over all that lies outside each member's window. */
function veil(group, members, chosen) {
  const steps = chosen.flatMap(series => along(series, data.layout.steps));
  const starts = valuesOf(data.members, "start");
  const z = members.map(member =>
    steps.map(step => (step >= starts[member] && step < starts[member] + group.window ? NaN : 1)),
  );
  return {
    type: "heatmap",
    z,
    colorscale: [
      [0, "white"],
      [1, "white"],
    ],
    opacity: 0.7,
    showscale: false,
    hoverinfo: "skip",
  };
}
