// A card for each group. Its curve is plain SVG, since there may be a thousand.

const SKETCH = {width: 200, height: 84, pad: 4, foot: 11};
const FIRST_CARDS = 20;
const MORE_CARDS = 100;

function sketch(group) {
  const {layout} = data;
  const {width, height, pad, foot} = SKETCH;
  const values = group.curve.filter((value, at) => group.shown[at] && Number.isFinite(value));
  if (!values.length) return null;
  const low = Math.min(0, ...values);
  const high = Math.max(0, ...values);
  const y = value => (pad + ((high - value) / (high - low || 1)) * (height - 2 * pad)).toFixed(1);
  const ends =
    layout.is_timed && !layout.needs_panels ? [Math.min(...layout.x), Math.max(...layout.x)] : null;
  const label = (time, at) =>
    drawing(
      "text",
      {x: at ? width - pad : pad, y: height + foot - 2, "text-anchor": at ? "end" : "start"},
      short(layout.labels[layout.x.indexOf(time)], 14),
    );
  return drawing(
    "svg",
    {viewBox: `0 0 ${width} ${height + (ends ? foot : 0)}`, "aria-hidden": true},
    drawing("path", {d: `M0 ${y(0)}H${width}`, stroke: "#dde2e8"}),
    layout.is_timed ? sketchLines(group, ends, y) : sketchBars(group, y),
    ends?.map(label),
  );
}

/** Overlaid between the times `ends` or, without them, one sample after another. */
function sketchLines(group, ends, y) {
  const {x: times, series: all} = data.layout;
  const share = at =>
    ends ? (times[at] - ends[0]) / (ends[1] - ends[0] || 1) : at / (times.length - 1);
  const x = at => (SKETCH.pad + share(at) * (SKETCH.width - 2 * SKETCH.pad)).toFixed(1);
  const drawn = all.filter(series => isShown(group, series));
  return drawn.map(series =>
    drawing("polyline", {
      points: series.conditions
        .filter(at => Number.isFinite(group.curve[at]))
        .map(at => `${x(at)},${y(group.curve[at])}`)
        .join(" "),
      fill: "none",
      stroke: series.colour,
      opacity: isIn(group, series) ? 1 : 0.45,
      "stroke-width": ends && areMany(drawn.length) ? 1.1 : 1.8,
      "stroke-dasharray": DASHES[series.dash],
      "stroke-linejoin": "round",
    }),
  );
}

function sketchBars(group, y) {
  const step = SKETCH.width / group.curve.length;
  const bars = range(group.curve.length)
    .filter(at => group.shown[at] && Number.isFinite(group.curve[at]))
    .map(at => `M${(at + 0.5) * step} ${y(0)}V${y(group.curve[at])}`);
  return drawing("path", {
    d: bars.join(""),
    stroke: data.style.colours[0],
    "stroke-width": 0.75 * step,
  });
}

function topTerm(group) {
  if (!group.terms.length) return "";
  const [term, description, sign] = ["term", "description", "sign"].map(
    name => valuesOf(group.family.terms, name)?.[group.terms[0]],
  );
  // An accession such as GO:0006412 says nothing by itself.
  const name = description && /\d{4}/.test(term) && !/\d{4}/.test(description) ? description : term;
  return sign === "opposite" ? `${name} (opposite members)` : name;
}

function card(group) {
  const {family} = group;
  const fact = name => valuesOf(family.clusters, name)?.[group.at];
  const quality = ["stability", "correlation"].find(name => Number.isFinite(fact(name)));
  const facts = [
    counted(group.members.length, "gene"),
    quality && `${quality} ${fact(quality).toFixed(2)}`,
  ];
  const sizes = Array.from(group.curve, value => Math.abs(value) || 0);
  const most = sizes.indexOf(Math.max(...sizes));
  const extreme =
    !data.layout.is_timed &&
    sizes[most] > 0 &&
    `${group.curve[most] > 0 ? "highest" : "lowest"} in ${short(data.layout.labels[most], 60)}`;
  const term = topTerm(group);
  return element(
    "a",
    {className: "card", href: addressOf(group)},
    element("b", {}, group.title),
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
