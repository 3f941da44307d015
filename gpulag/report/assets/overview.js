// The opening view: everything that was found.

const ON_FAMILIES = {
  cluster:
    "A cluster is a set of genes whose profiles have the same shape, whatever their level and size.",
  "lagged cluster":
    "A cluster is a set of genes that repeat one pattern in some samples, each from its own start.",
  "tight cluster":
    "A tight cluster is a fine group of genes that recurs over many clusterings. Genes that recur in no group are in none.",
  module:
    "A module is a set of genes that follow one pattern, each with its own delay, size and direction.",
};

function groupLink(family, number, text = String(number)) {
  const group = family?.byNumber.get(number);
  return group && element("a", {href: addressOf(group)}, text);
}

/** Make links of the columns that number groups. */
function withLinks(columns) {
  return columns.map(column => {
    const family = data.families.find(each => each.key === column.name.replace("next_", ""));
    const heading = column.name === family?.key ? family.noun : column.heading;
    return family
      ? {...column, heading, render: row => groupLink(family, column.get(row))}
      : column;
  });
}

/** The family's table, in which a long list of samples gives way to its count. */
function groupColumns(family) {
  const columns = withLinks(readers(family.clusters));
  const samples = columnOf(columns, "samples");
  const all = data.layout.series.length;
  if (samples)
    samples.render = at => {
      const own = data.layout.series.filter(series => isIn(family.groups[at], series)).length;
      return (
        areMany(own) &&
        element("abbr", {title: samples.get(at)}, own < all ? `${own} of ${all}` : `all ${all}`)
      );
    };
  return columns;
}

function familySection(family) {
  const {noun, groups, terms} = family;
  const columns = groupColumns(family);
  if (terms) {
    const get = at => topTerm(groups[at]);
    columns.push({
      name: "top_term",
      heading: "top term",
      kind: "text",
      get,
      meaning: "The most enriched gene set, if any has a q-value of 0.05 or less.",
    });
  }
  const about = ON_FAMILIES[family.is_lagged && noun === "cluster" ? "lagged cluster" : noun];
  const quality = columnOf(columns, "stability") ?? columnOf(columns, "correlation");
  const onCards = present([quality, columnOf(columns, "top_term")]);
  return element(
    "section",
    {id: `all-${family.key}`},
    element("h2", {}, `${capital(noun)}s`),
    aside(`${about} Open one to see its curves, heat map and genes.`),
    cards(family),
    meanings(onCards, "What the cards say"),
    hasCurves(family) &&
      groups.length > 1 && [
        element("h3", {}, `All ${noun}s as a heat map`),
        figure({
          name: `${noun}s-overview`,
          title: `Overview of the ${noun}s`,
          draw: width => overviewMap(family, width),
        }),
      ],
    element("h3", {}, `All ${noun}s as a table`),
    dataTable({name: `${family.key}s`, columns, rows: range(groups.length), noun}),
  );
}

function gapSection() {
  const [k, gap, errors] = ["k", "gap", "standard_error"].map(name =>
    Array.from(valuesOf(data.gap, name)),
  );
  const [colour, second] = data.style.colours;
  const chosen = data.chosen_k;
  const draw = width => ({
    traces: [
      {
        x: k,
        y: gap,
        error_y: {array: errors, thickness: 1, width: 2},
        mode: "lines+markers",
        line: {color: colour},
        hovertemplate: "k = %{x}: %{y:.3g}<extra></extra>",
      },
    ],
    layout: {
      height: 300,
      margin: {t: 25, r: Math.max(20, width - 700)},
      xaxis: {...AXIS, title: titled("number of clusters, k"), dtick: Math.ceil(k.length / 20)},
      yaxis: {...AXIS, title: titled("gap")},
      shapes: [
        {
          type: "line",
          x0: chosen,
          x1: chosen,
          y0: 0,
          y1: 1,
          yref: "paper",
          line: {color: second, dash: "dash", width: 1.5},
        },
      ],
      annotations: [
        {
          text: `chosen: k = ${chosen}`,
          x: chosen,
          y: 1,
          yref: "paper",
          yanchor: "bottom",
          showarrow: false,
        },
      ],
    },
    caption:
      "The gap says how much better k clusters fit the data than they fit shuffled data. The bars are standard errors.",
  });
  return element(
    "section",
    {},
    element("h2", {}, "How the number of clusters was chosen"),
    figure({name: "gap", title: "The gap statistic", draw}),
  );
}

function showOverview() {
  const families = data.families.filter(family => family.groups.length);
  byId("overview").append(
    ...present([families.map(familySection), data.gap && data.chosen_k && gapSection()]),
  );
}
