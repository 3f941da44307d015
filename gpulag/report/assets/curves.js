// Curves along time: of a group, of its members, and of one gene over its group's.

const OVERLAID = "Overlaid", APART = "Side by side", ALIGNED = "Aligned";
const DASHES = {solid: "", dash: "6 3", dot: "2 3", dashdot: "6 3 2 3"};
const MARKERS = ["circle", "square", "diamond", "triangle-up", "triangle-down"];
const FEW_SAMPLES = 4, MOST_MARKED_POINTS = 30, LONGEST_LABEL = 40, WIDEST_PANEL = 860;

const along = (series, values) => series.conditions.map(condition => values[condition]);
const isIn = (group, series) => series.conditions.some(condition => group.inside[condition]);
const conditionName = (series, condition) => [series.name, data.layout.labels[condition]].filter(Boolean).join(", ");

function swatch(series) {
  return drawing("svg", {class: "swatch", viewBox: "0 0 22 10"},
    drawing("path", {d: "M0 5H22", stroke: series.colour, "stroke-width": 3, "stroke-dasharray": DASHES[series.dash]}));
}

/** The samples to draw, with a box to tick for each. Among many, only a group's own start ticked. */
function samplePicker(group, onchange) {
  const all = data.layout.series, isOwn = series => !group || isIn(group, series);
  const boxes = all.map(series => element("input", {type: "checkbox", checked: all.length <= FEW_SAMPLES || isOwn(series), onchange}));
  const tick = test => () => {
    boxes.forEach((box, at) => (box.checked = test(all[at])));
    onchange();
  };
  const node = all.length > 1 && controls(
    all.map((series, at) => element("label", {}, boxes[at], swatch(series), short(series.name, LONGEST_LABEL))),
    all.length > FEW_SAMPLES && element("span", {className: "switch"}, button("All", tick(() => true)), button("None", tick(() => false))));
  return {node, chosen: () => all.filter((_, at) => boxes[at].checked)};
}

/** The axis of times or conditions, for these series in `width` pixels. */
function conditionAxis(series, width) {
  const {layout} = data;
  if (layout.is_numeric) {
    const times = series.flatMap(each => along(each, layout.x));
    const low = Math.min(...times), high = Math.max(...times), pad = (high - low) / 30 || 1;
    const isShort = layout.period && high - low <= 2 * layout.period;
    const ticks = isShort ? {tick0: 0, dtick: layout.period / (width > 300 || high - low <= layout.period ? 4 : 2)} : {nticks: Math.round(2.5 + width / 75)};
    return {...AXIS, ...ticks, tickangle: 0, range: [low - pad, high + pad]};
  }
  const labels = new Map(series.flatMap(each => each.conditions.map(at => [layout.x[at], short(layout.labels[at], LONGEST_LABEL)])));
  const every = Math.ceil(13 * labels.size / width), some = [...labels].filter((_, at) => at % every === 0);
  const isTurned = widthOf([...labels.values()]) + 8 > width / some.length;
  return {
    ...AXIS, tickvals: some.map(([x]) => x), ticktext: some.map(([, text]) => plain(text)), tickfont: {size: 11},
    tickangle: !isTurned ? 0 : width / some.length < 22 ? -90 : -45, range: [Math.min(...labels.keys()) - 0.5, Math.max(...labels.keys()) + 0.5],
  };
}

/** A grid of panels `{title, series, traces}`, which share the scale of their values. */
function panelGrid(panels, width, yTitle, xTitle = data.layout.title) {
  const isOne = panels.length === 1, gap = 18;
  const spare = isOne && data.layout.x.length <= 30 * data.layout.series.length && data.layout.is_timed ? Math.max(0, width - WIDEST_PANEL) : 0, inner = width - 80 - spare;
  const most = Math.max(1, Math.floor(inner / (data.layout.is_timed ? 160 : 280)));
  const across = Math.ceil(panels.length / Math.ceil(panels.length / Math.min(most, 4 + 2 * (panels.length > 16))));
  const down = Math.ceil(panels.length / across), each = (inner + gap) / across - gap;
  const axes = panels.map(panel => panel.axis ?? conditionAxis(panel.series, each));
  const below = Math.max(...axes.map(axis => axis.tickangle ? widthOf(axis.ticktext) * (axis.tickangle === -45 ? 0.72 : 0.95) + 18 : 25));
  const between = (data.layout.is_timed ? below : 10) + 28, tall = isOne ? 320 : down === 1 ? 260 : 140;
  const height = down * (tall + between) - between, bottom = below + (xTitle ? 25 : 5), top = isOne && !panels[0].title ? 15 : 28;
  const layout = {height: height + bottom + top, margin: {t: top, b: bottom, r: 20 + spare}, annotations: []}, traces = [];
  panels.forEach((panel, at) => {
    const id = at ? at + 1 : "", column = at % across, row = Math.floor(at / across), isLowest = at + across >= panels.length;
    const left = column * (each + gap) / inner, upper = 1 - row * (tall + between) / height;
    layout[`xaxis${id}`] = {
      ...axes[at], anchor: `y${id}`, domain: [left, Math.min(1, left + each / inner)], automargin: isOne,
      showticklabels: data.layout.is_timed || row === down - 1, title: isLowest && row === down - 1 ? titled(xTitle) : undefined,
    };
    layout[`yaxis${id}`] = {
      ...AXIS, anchor: `x${id}`, domain: [Math.max(0, upper - tall / height), upper], matches: at ? "y" : undefined,
      showticklabels: !column, title: !column && row === Math.floor((down - 1) / 2) ? titled(yTitle) : undefined,
    };
    const text = plain(short(panel.title ?? "", Math.floor(each / LETTER_WIDTH)));
    if (text) layout.annotations.push({text, x: left, y: upper, xref: "paper", yref: "paper", xanchor: "left", yanchor: "bottom", showarrow: false});
    traces.push(...panel.traces.map(trace => ({showlegend: false, ...trace, xaxis: `x${id}`, yaxis: `y${id}`})));
  });
  return {traces, layout};
}

/** A line through the means, with the replicates' spread as a band or as bars. */
function meanTraces(series, means, spread, {hasBars = !data.layout.is_timed, isKeyed = false, isFaint = false, among = 1} = {}) {
  const x = along(series, data.layout.x), y = along(series, means), errors = spread && along(series, spread);
  const line = {
    x, y, name: plain(short(series.name, LONGEST_LABEL)), showlegend: isKeyed && data.layout.series.length > 1, opacity: isFaint ? 0.45 : 1,
    mode: x.length > MOST_MARKED_POINTS && !y.some(Number.isNaN) && !hasBars ? "lines" : "lines+markers",
    line: {color: series.colour, dash: series.dash, width: data.layout.is_timed ? 2 : 1.5},
    marker: {size: 6, symbol: MARKERS[data.layout.series.indexOf(series) % MARKERS.length]},
    text: series.conditions.map((condition, at) => plain(`${conditionName(series, condition)}: ${shown(y[at])}`)), hoverinfo: "text",
  };
  if (!errors) return [line];
  if (hasBars) return [{...line, error_y: {array: errors, color: series.colour, thickness: 1, width: 2}}];
  const known = range(x.length).filter(at => Number.isFinite(y[at])), back = [...known].reverse();
  const edge = (points, side) => points.map(at => y[at] + side * (errors[at] || 0));
  const outline = {x: [...known, ...back].map(at => x[at]), y: [...edge(known, 1), ...edge(back, -1)]};
  return [{...outline, mode: "none", fill: "toself", fillcolor: series.colour, opacity: among > FEW_SAMPLES ? 0.07 : 0.18, hoverinfo: "skip"}, line];
}

/** Many thin lines `[x, y]` as one trace. */
function thinLines(lines, colour) {
  const joined = axis => lines.flatMap(line => [...line[axis], NaN]);
  return {x: joined(0), y: joined(1), mode: "lines", line: {color: colour, width: 0.7}, opacity: 0.6, hoverinfo: "skip"};
}

/** A member's line with its delay taken out or, with lags in steps, its window alone. */
function alignedLine(group, at, series, values) {
  const {x, steps, period} = data.layout, member = group.members[at], delays = valuesOf(data.members, "delay");
  if (delays) {
    const first = x[series.conditions[0]];
    const wrap = time => period && x[series.conditions.at(-1)] - first < period ? first + ((time - first) % period + period) % period : time;
    const points = series.conditions.map(each => [wrap(x[each] - delays[member]), values[each]]).sort(([a], [b]) => a - b);
    return [0, 1].map(axis => points.map(point => point[axis]));
  }
  const start = valuesOf(data.members, "start")[member];
  const within = series.conditions.filter(each => steps[each] >= start && steps[each] < start + (group.window ?? Infinity) && Number.isFinite(values[each]));
  const level = within.reduce((sum, each) => sum + values[each], 0) / within.length;
  const stretch = group.window_gains[group.as_curves.indexOf(at)] / group.gains[at];
  return [within.map(each => steps[each] - start), within.map(each => stretch * (values[each] - level))];
}

function groupCurves(group, chosen, mode, width) {
  const {layout, style} = data, hasDelays = Boolean(columnOf(data.members, "delay"));
  const members = Array.from(group.as_curves, at => [at, standardised(group, at)]).filter(([, values]) => values);
  const mean = (series, isKeyed) => meanTraces(series, group.curve, group.spread, {isKeyed, isFaint: !isIn(group, series), among: isKeyed ? chosen.length : 1});
  const isInSteps = mode === ALIGNED && !hasDelays;
  const panel = series => {
    const lines = members.map(([at, values]) => mode === ALIGNED ? alignedLine(group, at, series, values) : [along(series, layout.x), along(series, values)]);
    return {
      title: series.name + (isIn(group, series) ? "" : ` (not in the ${group.family.noun})`), series: [series],
      traces: isInSteps ? [thinLines(lines, series.colour)] : [thinLines(lines, GREY), ...mean(series)],
      axis: isInSteps ? {...AXIS, tickformat: "d", dtick: Math.ceil((group.window ?? series.conditions.length) / 6)} : undefined,
    };
  };
  const overlay = {series: chosen.length ? chosen : layout.series, traces: chosen.flatMap(series => mean(series, true))};
  const panels = mode === OVERLAID || !chosen.length ? [overlay] : chosen.map(panel);
  const whose = !curves ? "The line is the cluster's profile"
    : group.n_typical === group.members.length ? "The line is the mean of the members"
    : `The line is the mean of the ${counted(group.n_typical, "member")} ${hasDelays ? "nearest the median delay" : "with the commonest lag"}`;
  const caption = [
    !isInSteps && `${whose}${group.window ? ", within their window" : ""}.`,
    !isInSteps && group.spread && `The ${layout.is_timed ? "band is" : "bars are"} one standard deviation of that mean between replicates.`,
    mode !== OVERLAID && members.length && `Thin lines are ${members.length < group.members.length ? `${members.length} of the ` : "the "}members`
      + (mode !== ALIGNED ? "." : hasDelays ? ", each moved back by its delay." : ", each within its own window."),
    onStandardising(group), mode === OVERLAID && !chosen.every(series => isIn(group, series)) && `Pale samples are not part of the ${group.family.noun}.`,
  ];
  return {...panelGrid(panels, width, style.standardised, isInSteps ? "steps from each gene's start" : layout.title), caption: present(caption).join(" ")};
}

function onStandardising(group) {
  const turned = group.gains.filter(gain => gain < 0).length;
  return `Each gene is centred${group.family.is_lagged && data.layout.series.length > 1 ? " in each sample" : ""} and divided by its standard deviation.`
    + (turned ? ` ${counted(turned, "opposite member")} ${turned === 1 ? "is" : "are"} turned over.` : "");
}

/** A gene in its own units, over the curve of the group that has it as member `at`. */
function geneCurves(gene, group, at, chosen, mode, width) {
  const means = inUnitsOf(gene, decoded(curves.means, gene)), spread = spreadOf(gene);
  const behind = group && group.gains[at] && inUnitsOf(gene, group.curve.map(value => value / group.gains[at]));
  const pale = series => ({
    x: along(series, data.layout.x), y: along(series, behind), mode: "lines", opacity: 0.22, hoverinfo: "skip", line: {color: series.colour, width: 9},
  });
  const traces = (some, isKeyed) => [
    ...behind ? some.filter(series => isIn(group, series)).map(pale) : [],
    ...some.flatMap(series => meanTraces(series, means, spread, {hasBars: true, isKeyed})),
  ];
  const panels = mode === APART && chosen.length ? chosen.map(series => ({title: series.name, series: [series], traces: traces([series])}))
    : [{series: chosen.length ? chosen : data.layout.series, traces: traces(chosen, true)}];
  const caption = [
    spread ? "Points are the gene's means, and bars one standard deviation of its replicates." : "Points are the gene's values.",
    behind && `The broad, pale line is ${group.title.toLowerCase()}, scaled to the gene's level and size${group.gains[at] < 0 ? ", and turned over" : ""}.`,
  ];
  return {...panelGrid(panels, width, data.style.label), caption: present(caption).join(" ")};
}
