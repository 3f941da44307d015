// A gene's name, and the pop-up that it opens.

const namesOf = gene => [...new Set([nameOf(gene), idOf(gene)])];

function titleOf(gene) {
  const [name, id] = namesOf(gene);
  return id === undefined ? name : `${name} (${id})`;
}

function geneHeading(gene) {
  const texts = data.genes
    .map(column => column.values[gene])
    .filter(text => text && !namesOf(gene).includes(text));
  return [element("h3", {}, titleOf(gene)), texts.length > 0 && aside(texts.join(" · "))];
}

const whyNoCurve = () =>
  aside(
    curves
      ? "This gene's curve did not fit in the page. The result's folder has its values."
      : "This result was saved without its values, so there is no curve.",
  );

const geneLink = (gene, text) => button(text, () => geneDialog(gene), {className: "link"});

/** The gene's name as a button, and the input's other text about it. */
function geneColumns(geneOf, geneButton) {
  const columns = readers(data.genes, geneOf);
  columns[0].render = row => geneOf(row) >= 0 && geneButton(geneOf(row), idOf(geneOf(row)));
  columns[0].meaning = "The gene's name in the input. Click it to see its curve.";
  return columns;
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
