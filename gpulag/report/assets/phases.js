// A module's phases, and its timing in each sample.

const PHASE_BINS = 24;

/** How many members peak at each time of the cycle. */
function phaseRose(group, width) {
  const {period} = data.layout;
  const phases = columnOf(data.members, "phase");
  const counts = Array(PHASE_BINS).fill(0);
  for (const member of group.members)
    counts[Math.floor((phases.values[member] / period) * PHASE_BINS) % PHASE_BINS]++;
  const time = share => String(+(share * period).toPrecision(3));
  const marks = range(8).map(at => at / 8);
  return {
    traces: [
      {
        type: "barpolar",
        r: counts.slice(),
        theta: range(PHASE_BINS).map(at => ((at + 0.5) * 360) / PHASE_BINS),
        marker: {color: data.style.colours[0]},
        hoverinfo: "text",
        text: counts.map(
          (count, at) =>
            `${time(at / PHASE_BINS)} to ${time((at + 1) / PHASE_BINS)}: ${counted(count, "gene")}`,
        ),
      },
    ],
    layout: {
      height: Math.min(340, width),
      margin: {t: 30, b: 30, l: 40, r: 40},
      polar: {
        angularaxis: {
          direction: "clockwise",
          rotation: 90,
          tickvals: marks.map(share => 360 * share),
          ticktext: marks.map(share => plain(`${time(share)} ${data.layout.unit}`)),
          gridcolor: "#e4e4e4",
        },
        radialaxis: {
          gridcolor: "#e4e4e4",
          nticks: 4,
          showline: false,
          tickfont: {size: 10},
          angle: 67.5,
          tickangle: 67.5,
          ticks: "",
        },
      },
    },
    caption: `Each bar counts the members that peak at that time of the cycle. A gene's peak is that of a cosine fitted to the module's template, plus the gene's delay.`,
  };
}

/** A row for each sample, with its delay and amplitude against the reference. */
function sampleForest(table, rows, width) {
  const names = rows.map(row => short(valuesOf(table, "sample")[row], LONGEST_LABEL));
  const layout = {
    height: 80 + 20 * rows.length,
    margin: {r: Math.max(20, width - WIDEST_PANEL)},
    shapes: [],
    yaxis: {
      ...AXIS,
      tickvals: range(rows.length),
      ticktext: names.map(plain),
      range: [rows.length - 0.5, -0.5],
    },
  };
  const panel = (name, id, domain, alike) => {
    const [values, lows, highs] = ["", "_low", "_high"].map(end =>
      rows.map(row => valuesOf(table, name + end)[row]),
    );
    const xaxis = `x${id}`;
    layout[`xaxis${id}`] = {
      ...AXIS,
      domain,
      anchor: "y",
      title: titled(columnOf(table, name).heading),
    };
    layout.shapes.push({
      type: "line",
      xref: xaxis,
      yref: "paper",
      x0: alike,
      x1: alike,
      y0: 0,
      y1: 1,
      line: {color: GREY, width: 1},
      layer: "below",
    });
    const colour = data.style.colours[0];
    return [
      {
        ...thinLines(
          lows.map((low, at) => [
            [low, highs[at]],
            [at, at],
          ]),
          colour,
        ),
        xaxis,
        opacity: 1,
      },
      {
        x: values,
        y: range(rows.length),
        xaxis,
        mode: "markers",
        marker: {color: colour, size: 7},
        hovertemplate: "%{x:.2f}<extra></extra>",
      },
    ];
  };
  const traces = [...panel("delay", "", [0, 0.47], 0), ...panel("amplitude", 2, [0.53, 1], 1)];
  return {
    traces,
    layout,
    caption: "Lines are 95% intervals. The grey line marks no difference from the reference.",
  };
}
