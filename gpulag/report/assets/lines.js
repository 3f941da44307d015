// The lines within a panel.

const MARKERS = ["circle", "square", "diamond", "triangle-up", "triangle-down"];
const MOST_MARKED_POINTS = 30;

/** A line through the means, with the replicates' spread as a band or as bars. */
function meanTraces(
  series,
  means,
  spread,
  {hasBars = !data.layout.is_timed, isKeyed = false, isFaint = false, among = 1} = {},
) {
  const x = along(series, data.layout.x);
  const y = along(series, means);
  const errors = spread && along(series, spread);
  const line = {
    x,
    y,
    name: plain(short(series.name, LONGEST_LABEL)),
    showlegend: isKeyed && data.layout.series.length > 1,
    opacity: isFaint ? 0.45 : 1,
    mode:
      x.length > MOST_MARKED_POINTS && !y.some(Number.isNaN) && !hasBars
        ? "lines"
        : "lines+markers",
    line: {
      color: series.colour,
      dash: isKeyed || among > 1 ? series.dash : "solid",
      width: data.layout.is_timed ? 2 : 1.5,
    },
    marker: {size: 6, symbol: MARKERS[data.layout.series.indexOf(series) % MARKERS.length]},
    text: series.conditions.map((condition, at) =>
      plain(`${conditionName(series, condition)}: ${shown(y[at])}`),
    ),
    hoverinfo: "text",
  };
  if (!errors) return [line];
  if (hasBars)
    return [{...line, error_y: {array: errors, color: series.colour, thickness: 1, width: 2}}];
  return [band(x, y, errors, series.colour, among), line];
}

/** The area within `errors` of a line, fainter `among` many. */
function band(x, y, errors, colour, among) {
  const known = range(x.length).filter(at => Number.isFinite(y[at]));
  const back = [...known].reverse();
  const edge = (points, side) => points.map(at => y[at] + side * (errors[at] || 0));
  return {
    x: [...known, ...back].map(at => x[at]),
    y: [...edge(known, 1), ...edge(back, -1)],
    mode: "none",
    fill: "toself",
    fillcolor: colour,
    opacity: areMany(among) ? 0.07 : 0.18,
    hoverinfo: "skip",
  };
}

/** Many thin lines `[x, y]` as one trace. */
function thinLines(lines, colour) {
  const joined = axis => lines.flatMap(line => [...line[axis], NaN]);
  return {
    x: joined(0),
    y: joined(1),
    mode: "lines",
    line: {color: colour, width: 0.7},
    opacity: 0.6,
    hoverinfo: "skip",
  };
}

/** A member's line with its delay taken out or, with lags in steps, its window alone. */
function alignedLine(group, at, series, values) {
  const {x, steps, period} = data.layout;
  const member = group.members[at];
  const delays = valuesOf(data.members, "delay");
  if (delays) {
    const first = x[series.conditions[0]];
    const wrap = time =>
      period && x[series.conditions.at(-1)] - first < period
        ? first + ((((time - first) % period) + period) % period)
        : time;
    const points = series.conditions
      .map(each => [wrap(x[each] - delays[member]), values[each]])
      .sort(([a], [b]) => a - b);
    return [0, 1].map(axis => points.map(point => point[axis]));
  }
  const start = valuesOf(data.members, "start")[member];
  const within = series.conditions.filter(
    each =>
      steps[each] >= start &&
      steps[each] < start + (group.window ?? Infinity) &&
      Number.isFinite(values[each]),
  );
  const level = within.reduce((sum, each) => sum + values[each], 0) / within.length;
  const stretch = group.window_gains[group.as_curves.indexOf(at)] / group.gains[at];
  return [
    within.map(each => steps[each] - start),
    within.map(each => stretch * (values[each] - level)),
  ];
}
