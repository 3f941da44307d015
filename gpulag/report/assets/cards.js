// A card for each group. Its curve is plain SVG, since there may be a thousand.

const SKETCH = {width: 200, height: 84, pad: 4, foot: 11};
const FIRST_CARDS = 20;
const MORE_CARDS = 100;

function sketch(group) {
  const {layout} = data;
  const {width, height, pad, foot} = SKETCH;
  const own = layout.series.filter(series => isIn(group, series));
  const values = own.flatMap(series => along(series, group.curve)).filter(Number.isFinite);
  if (!values.length) return null;
  const low = Math.min(0, ...values);
  const high = Math.max(0, ...values);
  const y = value => (pad + ((high - value) / (high - low || 1)) * (height - 2 * pad)).toFixed(1);
  const ends = some =>
    [Math.min, Math.max].map(pick => pick(...some.flatMap(series => along(series, layout.x))));
  const shared = ends(layout.series);
  const line = series => {
    const [first, last] = layout.needs_panels ? ends([series]) : shared;
    const points = series.conditions
      .filter(at => Number.isFinite(group.curve[at]))
      .map(
        at =>
          `${(pad + ((layout.x[at] - first) / (last - first || 1)) * (width - 2 * pad)).toFixed(1)},${y(group.curve[at])}`,
      );
    return drawing("polyline", {
      points: points.join(" "),
      fill: "none",
      stroke: series.colour,
      "stroke-width": own.length > FEW_SAMPLES ? 1.1 : 2,
      "stroke-dasharray": DASHES[series.dash],
      "stroke-linejoin": "round",
    });
  };
  const step = width / layout.x.length;
  const bars = Array.from(group.curve, (value, at) =>
    Number.isFinite(value) && group.inside[at] ? `M${(at + 0.5) * step} ${y(0)}V${y(value)}` : "",
  );
  const label = (text, x, anchor) =>
    drawing("text", {x, y: height + foot - 2, "text-anchor": anchor}, short(text, 14));
  const labelAt = x => layout.labels[layout.x.indexOf(x)];
  const labels = !layout.is_timed
    ? []
    : layout.needs_panels
      ? ["first time", "last time"]
      : shared.map(labelAt);
  return drawing(
    "svg",
    {viewBox: `0 0 ${width} ${height + foot * layout.is_timed}`, "aria-hidden": true},
    drawing("path", {d: `M0 ${y(0)}H${width}`, stroke: "#dde2e8"}),
    layout.is_timed
      ? own.map(line)
      : drawing("path", {
          d: bars.join(""),
          stroke: data.style.colours[0],
          "stroke-width": 0.75 * step,
        }),
    labels.map((text, at) => label(text, at ? width - pad : pad, at ? "end" : "start")),
  );
}

function card(group) {
  const {family} = group;
  const fact = name => valuesOf(family.clusters, name)?.[group.at];
  const facts = [
    Number.isFinite(fact("stability")) && `stability ${fact("stability").toFixed(2)}`,
    Number.isFinite(fact("correlation")) && `correlation ${fact("correlation").toFixed(2)}`,
    family.key !== "cluster" && fact("cluster") && `in cluster ${fact("cluster")}`,
  ];
  const sizes = Array.from(group.curve, value => Math.abs(value) || 0);
  const most = sizes.indexOf(Math.max(...sizes));
  const extreme =
    !data.layout.is_timed &&
    sizes[most] > 0 &&
    `${group.curve[most] > 0 ? "highest" : "lowest"} in ${short(data.layout.labels[most], 60)}`;
  const term = group.terms.length ? valuesOf(family.terms, "term")[group.terms[0]] : "";
  return element(
    "a",
    {className: "card", href: addressOf(group)},
    element(
      "div",
      {className: "card-title"},
      element("b", {}, group.title),
      counted(group.members.length, "gene"),
    ),
    sketch(group),
    element("p", {}, present(facts).join(" · ")),
    extreme && element("p", {}, extreme),
    family.terms &&
      element(
        "p",
        {className: term && "term", title: term},
        term ? short(term, 90) : "no enriched term",
      ),
  );
}

function cards(family) {
  const grid = element("div", {className: "cards"});
  const count = element("span", {className: "count"});
  const {groups} = family;
  const more = button("Show more", () => show(grid.children.length + MORE_CARDS));
  const all = button("Show all", () => show(groups.length));
  function show(limit) {
    while (grid.children.length > limit) grid.lastChild.remove();
    grid.append(...groups.slice(grid.children.length, limit).map(card));
    all.hidden = limit >= groups.length;
    more.hidden = limit + MORE_CARDS >= groups.length;
    count.textContent = all.hidden
      ? ""
      : `Showing ${grouped(limit)} of ${counted(groups.length, family.noun)}`;
  }
  const profiles = width => profileGrid(groups.slice(0, grid.children.length), width);
  show(groups.length <= 1.5 * FIRST_CARDS ? groups.length : FIRST_CARDS);
  const key =
    data.layout.series.length > 1 &&
    element(
      "div",
      {className: "key"},
      data.layout.series.map(series =>
        element("span", {}, swatch(series), short(series.name, LONGEST_LABEL)),
      ),
    );
  const saving =
    hasCurves(family) &&
    savingButtons(`${family.noun}s-profiles`, `Profiles of the ${family.noun}s`, profiles);
  if (saving)
    saving.title = `A figure of the ${family.noun}s that are shown, in up to ${MOST_PANELS} panels`;
  let before;
  return whenPrinting(
    element("div", {}, key, grid, controls(count, more, all, saving)),
    isPrinting => {
      if (isPrinting) before = grid.children.length;
      show(isPrinting ? groups.length : before);
    },
  );
}

const hasCurves = family => family.groups.some(group => group.curve.some(Number.isFinite));
