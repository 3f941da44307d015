// The heat map of a sample's responding genes, along real time.

function waveMap(wave, width) {
  const series = data.layout.series.find(each => each.name === wave.sample);
  const count = series.conditions.length;
  const rows = range(wave.marks.length);
  const names = rows.map(row => (wave.genes ? nameOf(wave.genes[row]) : "mean of several genes"));
  const side = rowLabels(
    names.map(name => ({name})),
    wave.on_rows,
  );
  const right = Math.max(COLOUR_BAR_ROOM, width - WIDEST_PANEL);
  const cells = {
    type: "heatmap",
    x: Array.from(wave.edges),
    z: rows.map(row => Array.from(wave.values.subarray(row * count, (row + 1) * count))),
    hoverongaps: false,
    text: rows.map(row =>
      along(series, data.layout.labels).map(time => plain(`${names[row]} at ${time}`)),
    ),
    hovertemplate: "%{text}: %{z:.2f}<extra></extra>",
    ...colourScale(1, data.scale_label),
  };
  const marks = {
    x: [...data.cycles].flatMap(shift => rows.map(row => wave.marks[row] + shift)),
    y: [...data.cycles].flatMap(() => rows),
    mode: "markers",
    name: data.when.name,
    showlegend: true,
    marker: {color: INK, size: rows.length > data.style.most_named_rows ? 3 : 6},
    hoverinfo: "skip",
  };
  const y = wave.n_rising - 0.5;
  const divider = {
    type: "line",
    xref: "paper",
    x0: 0,
    x1: 1,
    y0: y,
    y1: y,
    line: {color: "white", width: 3},
  };
  const layout = {
    height: side.height + 80,
    margin: {l: side.room, r: right, t: TITLE_ROOM, b: 52},
    annotations: [
      {
        ...ABOVE,
        text: plain(`${short(wave.sample, LONGEST_LABEL)}: ${wave.counts}`),
        x: 0,
        xref: "paper",
        xanchor: "left",
      },
    ],
    shapes: present([BEHIND_MISSING_VALUES, y > 0 && wave.n_rising < rows.length && divider]),
    legend: {x: 1.01, y: 0, yanchor: "bottom", itemsizing: "constant"},
    xaxis: {
      ...conditionAxis([series], width - side.room - right),
      range: [wave.edges[0], wave.edges.at(-1)],
      title: titled(data.layout.title),
    },
    yaxis: {...BARE_AXIS, ...side.axis, tickcolor: "white", range: [rows.length - 0.5, -0.5]},
  };
  const caption = [
    data.layout.period
      ? "Colours are each gene's measured deviations from its mean, as shares of the largest."
      : "Colours are each gene's fitted log2 changes, as shares of the largest. Genes that go up lie above those that go down.",
    `Dots mark the ${data.when.name}. Each cell reaches halfway to the next time that was measured.`,
    wave.marks.some(Number.isNaN) && `Genes without a ${data.when.name} come last.`,
    wave.genes
      ? "Click a row to see its gene."
      : "To fit all the genes in, neighbours share a row.",
  ];
  return {
    traces: [cells, marks],
    layout,
    caption: present(caption).join(" "),
    onclick: point => wave.genes && geneDialog(wave.genes[point.y]),
  };
}

function waveFigure() {
  const {waves, adjective, control} = data;
  const select = element(
    "select",
    {onchange: () => node.redraw()},
    waves.map(wave => element("option", {}, short(wave.sample, LONGEST_LABEL))),
  );
  const node = figure({
    name: "waves",
    title: `${capital(adjective)} genes${control ? `, against ${control.name}` : ""}`,
    options: waves.length > 1 && element("label", {}, "Sample", select),
    draw: width => waveMap(waves[select.selectedIndex], width),
  });
  return node;
}
