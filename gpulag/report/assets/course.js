// One gene of a timing result: its libraries, its curves, and its half-times or phases.

const WITH_CONTROL = "Beside the control";
const MARK_STEP = 0.06; // of the height of the curves
const sum = values => values.reduce((total, each) => total + each, 0);

/** A gene's values, from a byte for each. */
function restored({middles, reaches, codes}, gene) {
  const at = curves.position[gene];
  return decoded(codes, gene, codes.length / middles.length).map(
    share => middles[at] + reaches[at] * share,
  );
}

/** `at` is the sample's position in the layout, or -1 for the control. */
function libraryPoints(libraries, gene, at, colour) {
  const values = restored(libraries.values, gene);
  const own = range(values.length).filter(each => libraries.series[each] === at);
  return {
    x: own.map(each => libraries.times[each]),
    y: own.map(each => values[each]),
    mode: "markers",
    marker: {
      color: colour,
      size: own.map(each => (libraries.is_suspect[each] ? 9 : 6)),
      symbol: own.map(each => (libraries.is_suspect[each] ? "x" : "circle")),
      opacity: 0.65,
      line: {width: 0},
    },
    text: own.map(each => plain(`${libraries.names[each]}: ${shown(values[each])}`)),
    hoverinfo: "text",
  };
}

/** `[x, y, margins]`. A cosine is known between the times too. */
function fittedCurve(gene, series) {
  const [y, margins] = [curves.fitted, curves.margins].map(each =>
    along(series, restored(each, gene)),
  );
  const between = curves.interpolations[data.layout.series.indexOf(series)];
  if (!between || Number.isNaN(sum(y) + sum(margins)))
    return [along(series, data.layout.x), y, margins];
  const product = (matrix, values) =>
    range(between.times.length).map(point =>
      sum(values.map((value, at) => value * matrix[point * y.length + at])),
    );
  const variances = product(
    between.of_variances,
    margins.map(each => each ** 2),
  );
  return [
    Array.from(between.times),
    product(between.of_changes, y),
    variances.map(each => Math.sqrt(Math.max(each, 0))),
  ];
}

function keyedLine(x, y, {name, colour, dash}, width) {
  const line = {color: colour, dash, width};
  const label = plain(short(name, LONGEST_LABEL));
  return {
    x,
    y,
    mode: "lines",
    line,
    connectgaps: true,
    name: label,
    showlegend: true,
    hoverinfo: "skip",
  };
}

/** The half-time or phase in this sample with its interval, at the height `y`. */
function timeMark(gene, series, y) {
  const member = membersOf(gene).find(
    each => valuesOf(data.members, "sample")[each] === series.name,
  );
  const [low, time, high] = ["_low", "", "_high"].map(
    end => valuesOf(data.members, data.when.column + end)[member],
  );
  if (!Number.isFinite(time)) return [];
  return {
    x: Array.from(data.cycles, shift => time + shift),
    y: Array.from(data.cycles, () => y),
    error_x: {
      type: "data",
      symmetric: false,
      array: Array.from(data.cycles, () => high - time),
      arrayminus: Array.from(data.cycles, () => time - low),
      color: series.colour,
      width: 0,
    },
    mode: "markers",
    marker: {color: series.colour, symbol: "diamond", size: 9},
    text: plain(`${data.when.label}: ${shown(time)} (${shown(low)} to ${shown(high)})`),
    hoverinfo: "text",
  };
}

function fittedPanels(gene, sets, width) {
  const panels = sets.map(some => {
    const fits = some.map(series => fittedCurve(gene, series));
    const traces = some.flatMap((series, at) => [
      band(...fits[at], series.colour, some.length),
      libraryPoints(curves.libraries, gene, data.layout.series.indexOf(series), series.colour),
      keyedLine(fits[at][0], fits[at][1], series, 2),
    ]);
    const axis = conditionAxis(
      some.length ? some : data.layout.series,
      gridShape(sets.length, width).wide,
    );
    axis.range[1] = Math.max(axis.range[1], ...fits.map(([x]) => x.at(-1)));
    return {series: some, traces, axis};
  });
  const heights = panels
    .flatMap(({traces}) => traces.flatMap(trace => trace.y))
    .filter(Number.isFinite);
  const lowest = Math.min(...heights);
  const step = MARK_STEP * (Math.max(...heights) - lowest);
  for (const {series, traces} of panels)
    traces.push(...series.flatMap((each, at) => timeMark(gene, each, lowest - (at + 1) * step)));
  return panels;
}

function controlPanel(gene, chosen) {
  const traces = [data.control, ...chosen].flatMap(series => {
    const points = libraryPoints(
      curves.with_control,
      gene,
      data.layout.series.indexOf(series),
      series.colour,
    );
    const times = [...new Set(points.x)].sort((a, b) => a - b);
    const means = times.map(time => {
      const own = points.y.filter((value, at) => points.x[at] === time && Number.isFinite(value));
      return sum(own) / own.length;
    });
    return [points, keyedLine(times, means, series, 1)];
  });
  return {series: chosen.length ? chosen : data.layout.series, traces};
}

/** Entries for the key of a saved figure, which has no caption. */
function keyEntries(libraries, hasFit) {
  const entry = (name, look) => ({x: [null], y: [null], name, showlegend: true, ...look});
  const marked = (name, symbol) => entry(name, {mode: "markers", marker: {symbol, color: INK}});
  return present([
    marked(curves.is_adjusted ? "library, adjusted" : "library", "circle"),
    libraries.is_suspect.includes(1) && marked("suspect library", "x"),
    hasFit && [
      entry("95% interval of the change", {mode: "lines", line: {color: GREY, width: 9}}),
      marked(`${data.when.name}, 95% interval`, "diamond"),
    ],
  ]);
}

function responseCurves(gene, chosen, mode, width) {
  const libraries = mode === WITH_CONTROL ? curves.with_control : curves.libraries;
  const isApart = mode === APART && chosen.length > 0;
  const sets = isApart ? chosen.map(each => [each]) : [chosen];
  const panels =
    mode === WITH_CONTROL ? [controlPanel(gene, chosen)] : fittedPanels(gene, sets, width);
  panels[0].traces.push(...keyEntries(libraries, mode !== WITH_CONTROL));
  if (isApart) for (const panel of panels) panel.title = panel.series[0].name;
  const caption = [
    `Points are libraries${curves.is_adjusted ? ", without the effects that the model allowed for" : ""}.`,
    libraries.is_suspect.includes(1) && "Crosses are suspect ones.",
    mode === WITH_CONTROL
      ? `Lines join their means. Grey is the control, ${data.control.name}.`
      : `The line is the fit, and the band the 95% interval of its change from the first time. A diamond below marks the ${data.when.name} of a ${data.adjective} gene, with its 95% interval.`,
  ];
  return {...panelGrid(panels, width, libraries.label), caption: present(caption).join(" ")};
}

function genePanel(gene) {
  const isAnalysed = membersOf(gene).length > 0;
  const picker = samplePicker(null, () => plot.redraw());
  const modes = present([
    OVERLAID,
    data.layout.series.length > 1 && APART,
    data.control && WITH_CONTROL,
  ]);
  const plot =
    hasCurve(gene) &&
    switchedFigure(`gene-${idOf(gene)}`, titleOf(gene), modes, picker.chosen(), (mode, width) =>
      responseCurves(gene, picker.chosen(), mode, width),
    );
  return element(
    "div",
    {className: "gene"},
    geneHeading(gene),
    !isAnalysed && element("p", {}, `${capital(answer(gene, -1))}.`),
    isAnalysed && [
      plot ? [picker.node, plot] : whyNoCurve(),
      dataTable({
        name: "gene",
        columns: readers(data.members),
        rows: membersOf(gene),
        noun: "sample",
      }),
    ],
  );
}
