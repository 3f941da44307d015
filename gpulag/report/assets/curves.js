// Curves along time: of a group, of its members, and of one gene over its group's.

const MOST_PANELS = 64;
const ALIGNED = "Aligned";

/** A panel for each group or, where the samples cannot share an axis, for each of its samples. */
function profileGrid(groups, width) {
  const {series: all, needs_panels: isApart} = data.layout;
  const keyed = new Set();
  const panel = (group, series, about) => ({
    title: `${group.title}: ${about}`,
    series,
    traces: series.flatMap(each => {
      const isKeyed = !isApart && !keyed.has(each) && Boolean(keyed.add(each));
      return meanTraces(each, group.curve, group.spread, {
        isKeyed,
        isFaint: !isIn(group, each),
        among: series.length,
      });
    }),
  });
  const panels = groups.slice(0, MOST_PANELS).flatMap(group => {
    const own = all.filter(series => isShown(group, series));
    return isApart
      ? own.map(series => panel(group, [series], series.name))
      : panel(group, own, counted(group.members.length, "gene"));
  });
  return panelGrid(panels.slice(0, MOST_PANELS), width, data.style.standardised);
}

function groupCurves(group, chosen, mode, width) {
  const {layout, style} = data;
  const hasDelays = Boolean(columnOf(data.members, "delay"));
  const members = Array.from(group.as_curves, at => [at, standardised(group, at)]).filter(
    ([, values]) => values,
  );
  const mean = (series, isKeyed) =>
    meanTraces(series, group.curve, group.spread, {
      isKeyed,
      isFaint: !isIn(group, series),
      among: isKeyed ? chosen.length : 1,
    });
  const isInSteps = mode === ALIGNED && !hasDelays;
  const panel = series => {
    const lines = members.map(([at, values]) =>
      mode === ALIGNED
        ? alignedLine(group, at, series, values)
        : [along(series, layout.x), along(series, values)],
    );
    return {
      title: series.name + (isIn(group, series) ? "" : ` (not in the ${group.family.noun})`),
      series: [series],
      traces: isInSteps
        ? [thinLines(lines, series.colour)]
        : [thinLines(lines, GREY), ...mean(series)],
      axis: isInSteps
        ? {
            ...AXIS,
            tickformat: "d",
            dtick: Math.ceil((group.window ?? series.conditions.length) / 6),
          }
        : undefined,
    };
  };
  const overlay = {
    series: chosen.length ? chosen : layout.series,
    traces: chosen.flatMap(series => mean(series, true)),
  };
  const panels = mode === OVERLAID || !chosen.length ? [overlay] : chosen.map(panel);
  const whose = !curves
    ? "The line is the cluster's profile"
    : group.n_typical === group.members.length
      ? "The line is the mean of the members"
      : `The line is the mean of the ${counted(group.n_typical, "member")} ${hasDelays ? "nearest the median delay" : "with the commonest lag"}`;
  const caption = [
    !isInSteps && `${whose}${group.window ? ", within their window" : ""}.`,
    !isInSteps &&
      group.spread &&
      `The ${layout.is_timed ? "band is" : "bars are"} one standard deviation of that mean between replicates.`,
    mode !== OVERLAID &&
      members.length &&
      `Thin lines are ${members.length < group.members.length ? `${members.length} of the ` : "the "}members` +
        (mode !== ALIGNED
          ? "."
          : hasDelays
            ? ", each moved back by its delay."
            : ", each within its own window."),
    onStandardising(group),
    mode === OVERLAID &&
      !chosen.every(series => isIn(group, series)) &&
      `Pale samples are not part of the ${group.family.noun}.`,
  ];
  return {
    ...panelGrid(
      panels,
      width,
      style.standardised,
      isInSteps ? "steps from each gene's start" : layout.title,
    ),
    caption: present(caption).join(" "),
  };
}

function onStandardising(group) {
  const where = curves?.block.at(-1) > 0 ? " in each sample" : "";
  const turned = group.gains.filter(gain => gain < 0).length;
  const verb = turned === 1 ? "is" : "are";
  return (
    `Each gene is centred${where} and divided by its standard deviation.` +
    (turned ? ` ${counted(turned, "opposite member")} ${verb} turned over.` : "")
  );
}

/** A gene in its own units, over the curve of the group that has it as member `at`. */
function geneCurves(gene, group, at, chosen, mode, width) {
  const means = inUnitsOf(gene, decoded(curves.means, gene));
  const spread = spreadOf(gene);
  const behind =
    group &&
    group.gains[at] &&
    inUnitsOf(
      gene,
      group.curve.map(value => value / group.gains[at]),
    );
  const pale = series => ({
    x: along(series, data.layout.x),
    y: along(series, behind),
    mode: "lines",
    opacity: 0.22,
    hoverinfo: "skip",
    line: {color: series.colour, width: 9},
  });
  const traces = (some, isKeyed) => [
    ...(behind ? some.filter(series => isIn(group, series)).map(pale) : []),
    ...some.flatMap(series => meanTraces(series, means, spread, {hasBars: true, isKeyed})),
  ];
  const panels =
    mode === APART && chosen.length
      ? chosen.map(series => ({title: series.name, series: [series], traces: traces([series])}))
      : [{series: chosen.length ? chosen : data.layout.series, traces: traces(chosen, true)}];
  const caption = [
    spread
      ? "Points are the gene's means, and bars one standard deviation of its replicates."
      : "Points are the gene's values.",
    behind &&
      `The broad, pale line is ${group.title.toLowerCase()}, scaled to the gene's level and size${group.gains[at] < 0 ? ", and turned over" : ""}.`,
  ];
  return {...panelGrid(panels, width, data.style.label), caption: present(caption).join(" ")};
}
