// Panels with times or conditions along their foot.

const WIDEST_PANEL = 860;
const PANEL_GAP = 18;
const SIDE_MARGINS = 80;
const TITLE_ROOM = 28;

/** The axis of times or conditions, for these series in `width` pixels. */
function conditionAxis(series, width) {
  const {layout} = data;
  if (layout.is_numeric) {
    const times = series.flatMap(each => along(each, layout.x));
    const low = Math.min(...times);
    const high = Math.max(...times);
    const pad = (high - low) / 30 || 1;
    const isShort = layout.period && high - low <= 2 * layout.period;
    const ticks = isShort
      ? {tick0: 0, dtick: layout.period / (width > 300 || high - low <= layout.period ? 4 : 2)}
      : {nticks: Math.round(2.5 + width / 75)};
    return {...AXIS, ...ticks, tickangle: 0, range: [low - pad, high + pad]};
  }
  const labels = new Map(
    series.flatMap(each =>
      each.conditions.map(at => [layout.x[at], short(layout.labels[at], LONGEST_LABEL)]),
    ),
  );
  const every = Math.ceil((LINE_HEIGHT * labels.size) / width);
  const some = [...labels].filter((_, at) => at % every === 0);
  const isTurned = widthOf([...labels.values()]) + 8 > width / some.length;
  return {
    ...AXIS,
    tickvals: some.map(([x]) => x),
    ticktext: some.map(([, text]) => plain(text)),
    tickfont: {size: 11},
    tickangle: !isTurned ? 0 : width / some.length < 22 ? -90 : -45,
    range: [Math.min(...labels.keys()) - 0.5, Math.max(...labels.keys()) + 0.5],
  };
}

/** Rows that are as full as each other, of panels wide enough for their labels. */
function gridShape(count, width) {
  const {is_timed: isTimed, x, series} = data.layout;
  const isShortCourse = count === 1 && isTimed && x.length <= 30 * series.length;
  const inner = (isShortCourse ? Math.min(width, WIDEST_PANEL) : width) - SIDE_MARGINS;
  const fitting = Math.max(1, Math.floor(inner / (isTimed ? 160 : 280)));
  const down = Math.ceil(count / Math.min(fitting, count > 16 ? 6 : 4));
  const across = Math.ceil(count / down);
  const wide = (inner + PANEL_GAP) / across - PANEL_GAP;
  return {inner, down, across, wide, tall: count === 1 ? 320 : down === 1 ? 260 : 140};
}

function roomForLabels({tickangle, ticktext}) {
  return tickangle ? widthOf(ticktext) * Math.abs(Math.sin((tickangle * Math.PI) / 180)) + 18 : 25;
}

/** A grid of panels `{title, series, traces}`, which share the scale of their values. */
function panelGrid(panels, width, yTitle, xTitle = data.layout.title) {
  const {inner, down, across, wide, tall} = gridShape(panels.length, width);
  const axes = panels.map(panel => panel.axis ?? conditionAxis(panel.series, wide));
  const below = Math.max(...axes.map(roomForLabels));
  const between = (data.layout.is_timed ? below : 10) + TITLE_ROOM;
  const height = down * (tall + between) - between;
  const margin = {
    t: panels[0].title ? TITLE_ROOM : 15,
    b: below + (xTitle ? 25 : 5),
    r: width - inner - 60,
  };
  const layout = {height: height + margin.t + margin.b, margin, annotations: []};
  const traces = panels.flatMap((panel, at) => {
    const [id, column, row] = [at ? at + 1 : "", at % across, Math.floor(at / across)];
    const left = (column * (wide + PANEL_GAP)) / inner;
    const top = 1 - (row * (tall + between)) / height;
    layout[`xaxis${id}`] = {
      ...axes[at],
      anchor: `y${id}`,
      domain: [left, Math.min(1, left + wide / inner)],
      automargin: panels.length === 1,
      showticklabels: data.layout.is_timed || at + across >= panels.length,
      title: row === down - 1 ? titled(xTitle) : undefined,
    };
    layout[`yaxis${id}`] = {
      ...AXIS,
      anchor: `x${id}`,
      domain: [Math.max(0, top - tall / height), top],
      matches: at ? "y" : undefined,
      showticklabels: !column,
      title: !column && row === Math.floor((down - 1) / 2) ? titled(yTitle) : undefined,
    };
    const text = plain(short(panel.title ?? "", Math.floor(wide / LETTER_WIDTH)));
    if (text)
      layout.annotations.push({...ABOVE, text, x: left, y: top, xref: "paper", xanchor: "left"});
    return panel.traces.map(trace => ({
      showlegend: false,
      ...trace,
      xaxis: `x${id}`,
      yaxis: `y${id}`,
    }));
  });
  return {traces, layout};
}
