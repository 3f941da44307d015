// A heat map with a block of columns for each sample. Sizes are in pixels.

const DENSE_HEAT_MAP = 480;
const TALLEST_HEAT_MAP = 1000;
const COLOUR_BAR_ROOM = 85;
const BARE_AXIS = {...AXIS, showline: false, automargin: false, tickfont: {size: 11}};
const BEHIND_MISSING_VALUES = {
  type: "rect",
  xref: "x domain",
  yref: "paper",
  x0: 0,
  x1: 1,
  y0: 0,
  y1: 1,
  fillcolor: "#d4d4d4",
  line: {width: 0},
  layer: "below",
};

/** `rows` are `{name, values}`. The map takes `share` of the width, and another panel the rest. */
function heatMap(rows, chosen, width, {yTitle, share = 1}) {
  const side = rowLabels(rows, yTitle);
  let count = 0;
  const blocks = chosen.map(series => ({
    series,
    first: count,
    end: (count += series.conditions.length),
  }));
  const cell = ((width - side.room - COLOUR_BAR_ROOM) * share) / count;
  const foot = columnLabels(blocks, cell);
  const head = sampleLabels(blocks, cell);
  const dividers = blocks
    .slice(1)
    .map(({first}) => ({
      type: "line",
      x0: first - 0.5,
      x1: first - 0.5,
      y0: 0,
      y1: 1,
      yref: "paper",
      line: {color: "white", width: Math.min(4, 1 + cell / 2)},
    }));
  const layout = {
    height: side.height + head.room + foot.room,
    margin: {l: side.room, r: COLOUR_BAR_ROOM, t: head.room, b: foot.room},
    annotations: head.annotations,
    shapes: [BEHIND_MISSING_VALUES, ...dividers],
    xaxis: {...BARE_AXIS, ...foot.axis, domain: [0, share], range: [-0.5, count - 0.5]},
    yaxis: {...BARE_AXIS, ...side.axis, tickcolor: "white", range: [rows.length - 0.5, -0.5]},
  };
  return {traces: [cells(rows, chosen)], layout};
}

function cells(rows, chosen) {
  const conditions = chosen.flatMap(series => series.conditions);
  const names = chosen.flatMap(series =>
    series.conditions.map(condition => plain(conditionName(series, condition))),
  );
  return {
    type: "heatmap",
    z: rows.map(row => conditions.map(condition => row.values[condition])),
    hoverongaps: false,
    customdata: rows.map(row => Array(names.length).fill(plain(row.name))),
    text: rows.map(() => names),
    hovertemplate: "%{customdata}<br>%{text}: %{z:.2f}<extra></extra>",
    ...colourScale(data.style.heat_limit, data.style.standardised),
  };
}

function colourScale(limit, text) {
  const colours = data.style.heat_colours;
  return {
    zmin: -limit,
    zmax: limit,
    colorscale: colours.map((colour, at) => [at / (colours.length - 1), colour]),
    colorbar: {
      title: {text, side: "right", font: {size: 11}},
      ...{thickness: 12, lenmode: "pixels", len: 150, outlinewidth: 0},
      ...{x: 1, xpad: 12, y: 1, yanchor: "top", ypad: 0},
    },
  };
}

/** Each row's name or, if there are too many, one title. */
function rowLabels(rows, title) {
  if (rows.length > data.style.most_named_rows) {
    const height = Math.min(TALLEST_HEAT_MAP, Math.max(DENSE_HEAT_MAP, rows.length));
    return {axis: {tickvals: [], title: titled(title)}, room: 35, height};
  }
  const names = rows.map(row => short(row.name, 32));
  const height = 120 + LINE_HEIGHT * rows.length;
  return {
    axis: {tickvals: range(rows.length), ticktext: names.map(plain)},
    room: widthOf(names) + 12,
    height,
  };
}

/** As many times as fit, from the first of each block. */
function columnLabels(blocks, cell) {
  const every = Math.ceil(LINE_HEIGHT / cell);
  const ticks = blocks.flatMap(({series, first, end}) =>
    along(series, data.layout.labels)
      .map((text, at) => [first + at, short(text, LONGEST_LABEL)])
      .filter(([x]) => (x - first) % every === 0 && x + every <= end),
  );
  const texts = ticks.map(([, text]) => text);
  const isTurned = widthOf(texts) + 6 > cell * every;
  const axis = {
    tickvals: ticks.map(([x]) => x),
    ticktext: texts.map(plain),
    tickangle: isTurned ? -90 : 0,
    title: titled(data.layout.title),
  };
  return {axis, room: (isTurned ? widthOf(texts) : LINE_HEIGHT) + (data.layout.title ? 45 : 16)};
}

/** Each sample's name above its block, unless it would touch the one before. */
function sampleLabels(blocks, cell) {
  if (data.layout.series.length < 2) return {annotations: [], room: 10};
  const names = blocks.map(({series}) => short(series.name, 24));
  const isTurned = blocks.some(
    ({first, end}, at) => widthOf([names[at]]) + 4 > cell * (end - first),
  );
  const annotations = [];
  blocks.forEach(({first, end}, at) => {
    const x = (first + end - 1) / 2;
    if (cell * (x - annotations.at(-1)?.x) < LINE_HEIGHT) return;
    annotations.push({...ABOVE, text: plain(names[at]), x, textangle: isTurned ? -90 : 0});
  });
  return {annotations, room: (isTurned ? widthOf(names) : LINE_HEIGHT) + 12};
}
