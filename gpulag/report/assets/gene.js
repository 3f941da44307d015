// One gene, drawn over its group.

const MOST_GROUPS_OF_A_GENE = 200;

function genePanel(gene, first) {
  const groups = groupsOf(gene);
  const names = [...new Set([nameOf(gene), idOf(gene)])];
  const node = element("div", {className: "gene"});
  const title = names.length > 1 ? `${names[0]} (${names[1]})` : names[0];
  const listed = groups.slice(0, MOST_GROUPS_OF_A_GENE);
  const texts = data.genes
    .map(column => column.values[gene])
    .filter(text => text && !names.includes(text));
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
      element("h3", {}, title),
      texts.length > 0 && aside(texts.join(" · ")),
      element(
        "p",
        {},
        group
          ? ["In ", groupLink(group.family, group.number, group.title.toLowerCase()), "."]
          : `${capital(answer(gene, membersOf(gene)[0] ?? -1))}.`,
      ),
      groups.length > 1 && controls(element("label", {}, "Draw it over", select)),
      plot
        ? [picker.node, plot]
        : aside(
            curves
              ? "This gene's curve did not fit in the page. The result's folder has its values."
              : "This result was saved without its values, so there is no curve.",
          ),
    );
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
  const dialog = element(
    "dialog",
    {ariaLabel: nameOf(gene), onclose: close},
    element(
      "form",
      {},
      button("Close", () => dialog.close()),
    ),
    genePanel(gene, group),
  );
  document.body.append(dialog);
  dialog.showModal();
}
