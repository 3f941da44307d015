// One gene, drawn over its group.

const MOST_GROUPS_OF_A_GENE = 200;

function genePanel(gene, first) {
  const groups = groupsOf(gene);
  const node = element("div", {className: "gene"});
  const title = titleOf(gene);
  const listed = groups.slice(0, MOST_GROUPS_OF_A_GENE);
  const show = (group, wasChosen) => {
    const picker = samplePicker(group, () => plot.redraw());
    const at = group?.members.findIndex(member => data.gene_of_member[member] === gene);
    const modes = data.layout.series.length > 1 ? [OVERLAID, APART] : [OVERLAID];
    const plot =
      hasCurve(gene) &&
      switchedFigure(`gene-${idOf(gene)}`, title, modes, picker.chosen(), (mode, width) =>
        geneCurves(gene, group, at, picker.chosen(), mode, width),
      );
    const select = element(
      "select",
      {onchange: () => show(listed[select.selectedIndex], true)},
      listed.map(each => element("option", {selected: each === group}, each.title)),
    );
    refill(
      node,
      geneHeading(gene),
      element(
        "p",
        {},
        group
          ? ["In ", groupLink(group.family, group.number, group.title.toLowerCase()), "."]
          : `${capital(answer(gene, membersOf(gene)[0] ?? -1))}.`,
      ),
      groups.length > 1 && controls(element("label", {}, "Draw it over", select)),
      plot ? [picker.node, plot] : whyNoCurve(),
    );
    if (wasChosen) select.focus();
  };
  if (first && !listed.includes(first)) listed.push(first);
  show(first ?? groups[0]);
  return node;
}
