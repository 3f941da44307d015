// Heat maps: of all groups, and of one group's members.

const ROW_HEIGHT = 16, DENSE_HEAT_MAP = 480, TALLEST_HEAT_MAP = 1000, NO_VALUE_COLOUR = "#d4d4d4";

/** `rows` are `{name, values}`. The map takes `share` of the width, to leave room for another panel. */
function heatMap(rows, chosen, width, {yTitle, share = 1}) {
  const {layout, style} = data, conditions = chosen.flatMap(series => series.conditions);
  const names = chosen.flatMap(series => series.conditions.map(condition => plain(conditionName(series, condition))));
  const isNamed = rows.length <= style.most_named_rows, rowNames = rows.map(row => short(row.name, 32));
  const left = isNamed ? widthOf(rowNames) + 12 : 35, right = 85;
  const cell = (width - left - right) * share / conditions.length;
  const ticks = {tickvals: [], ticktext: []}, annotations = [], shapes = [];
  const labelsOf = series => along(series, layout.labels).map(text => short(text, LONGEST_LABEL));
  const longest = widthOf(chosen.flatMap(labelsOf)), isTurned = longest + 6 > cell;
  const narrowest = cell * Math.min(...chosen.map(series => series.conditions.length));
  const sampleNames = chosen.map(series => short(series.name, 24)), areSamplesTurned = widthOf(sampleNames) + 4 > narrowest;
  let first = 0;
  chosen.forEach((series, number) => {
    const count = series.conditions.length, every = Math.ceil(13 / cell);
    labelsOf(series).forEach((text, at) => {
      if (at % every || (number < chosen.length - 1 && at + every > count && every > 1)) return;
      ticks.tickvals.push(first + at);
      ticks.ticktext.push(plain(text));
    });
    if (chosen.length > 1 && number % Math.ceil(13 / narrowest) === 0) {
      annotations.push({text: plain(sampleNames[number]), x: first + (count - 1) / 2, y: 1, yref: "paper", yanchor: "bottom", showarrow: false, textangle: areSamplesTurned ? -90 : 0});
    }
    if (first) shapes.push({type: "line", x0: first - 0.5, x1: first - 0.5, y0: 0, y1: 1, yref: "paper", line: {color: "white", width: Math.min(4, 1 + cell / 2)}});
    first += count;
  });
  shapes.push({type: "rect", xref: "x domain", yref: "paper", x0: 0, x1: 1, y0: 0, y1: 1, fillcolor: NO_VALUE_COLOUR, line: {width: 0}, layer: "below"});
  const tall = isNamed ? Math.max(rows.length * (rows.length > 40 ? 13 : ROW_HEIGHT + 6 * (rows.length < 20)), 130) : Math.min(TALLEST_HEAT_MAP, Math.max(DENSE_HEAT_MAP, rows.length));
  const margin = {l: left, r: right, t: chosen.length < 2 ? 10 : areSamplesTurned ? widthOf(sampleNames) + 15 : 25, b: (isTurned ? longest : 15) + 45};
  const trace = {
    type: "heatmap", z: rows.map(row => conditions.map(condition => row.values[condition])), hoverongaps: false,
    customdata: rows.map(row => Array(names.length).fill(plain(row.name))), text: rows.map(() => names),
    hovertemplate: "%{customdata}<br>%{text}: %{z:.2f}<extra></extra>",
    zmin: -style.heat_limit, zmax: style.heat_limit, colorscale: style.heat_colours.map((colour, at, all) => [at / (all.length - 1), colour]),
    colorbar: {title: {text: style.standardised, side: "right", font: {size: 11}}, thickness: 12, lenmode: "pixels", len: 150, y: 1, yanchor: "top", ypad: 0, outlinewidth: 0, x: 1, xpad: 12},
  };
  const bare = {...AXIS, showline: false, ticks: "outside", ticklen: 4, tickcolor: "white", automargin: false, tickfont: {size: 11}};
  return {
    traces: [trace],
    layout: {
      height: tall + margin.t + margin.b, margin, annotations, shapes,
      xaxis: {...bare, ...ticks, tickcolor: INK, tickangle: isTurned ? -90 : 0, domain: [0, share], range: [-0.5, conditions.length - 0.5], title: titled(layout.title)},
      yaxis: {...bare, range: [rows.length - 0.5, -0.5], tickvals: isNamed ? range(rows.length) : [], ticktext: isNamed ? rowNames.map(plain) : [], title: isNamed ? undefined : titled(yTitle)},
    },
  };
}

function overviewMap(family, width) {
  const groups = Array.from(family.overview, at => family.groups[at]);
  const rows = groups.map(group => ({
    name: `${group.title} (${grouped(group.members.length)})`, values: group.curve.map((value, at) => group.inside[at] ? value : NaN),
  }));
  const caption = `Each row is a ${family.noun}'s curve${rows.length > data.style.most_named_rows ? "" : ", with its number of genes in brackets"}. `
    + "The rows are in the order of their peaks. Click one to open it."
    + (rows.length > TALLEST_HEAT_MAP ? " There are more rows than pixels, so some are hidden." : "")
    + (rows.some(row => row.values.some(Number.isNaN)) ? ` Grey marks where a ${family.noun} is not found, or has no values.` : "");
  const onclick = point => (location.hash = addressOf(groups[point.y]));
  return {...heatMap(rows, data.layout.series, width, {yTitle: counted(groups.length, family.noun)}), caption, onclick};
}

function memberMap(group, chosen, width, onGene) {
  const drawn = Array.from(group.in_heat_map).filter(at => hasCurve(data.gene_of_member[group.members[at]]));
  const members = drawn.map(at => group.members[at]), timing = timingColumn(group);
  const rows = drawn.map((at, row) => ({name: nameOf(data.gene_of_member[members[row]]), values: standardised(group, at)}));
  const order = timing ? `in order of ${timing.name}` : "from the most typical down";
  chosen = chosen.length ? chosen : data.layout.series;
  const picture = heatMap(rows, chosen, width, {yTitle: `${counted(rows.length, "gene")}, ${order}`, share: timing ? 0.74 : 1});
  if (group.window) picture.traces.push(veil(group, members, chosen));
  const caption = [
    `Each row is a gene, ${order}.`,
    rows.length < group.members.length && `These are ${rows.length} of the ${grouped(group.members.length)} members, taken evenly.`,
    onStandardising(group), group.window && "Times outside a gene's window are pale.",
    rows.some(row => row.values.some(Number.isNaN)) && "Missing values are grey.", timing && addTimingPanel(picture, members, timing),
  ];
  return {...picture, caption: present(caption).join(" "), onclick: point => onGene(data.gene_of_member[members[point.y]])};
}

/** Half-white cells over all that lies outside each member's window. */
function veil(group, members, chosen) {
  const steps = chosen.flatMap(series => along(series, data.layout.steps)), starts = valuesOf(data.members, "start");
  const z = members.map(member => steps.map(step => step >= starts[member] && step < starts[member] + group.window ? NaN : 1));
  return {type: "heatmap", z, colorscale: [[0, "white"], [1, "white"]], opacity: 0.7, showscale: false, hoverinfo: "skip"};
}
