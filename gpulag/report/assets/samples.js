// The samples: their looks, and the controls that choose and arrange them.

const DASHES = {solid: "", dash: "6 3", dot: "2 3", dashdot: "6 3 2 3"};
const LONGEST_LABEL = 40;
const OVERLAID = "Overlaid";
const APART = "Side by side";

const along = (series, values) => series.conditions.map(condition => values[condition]);
const areMany = count => count > data.style.few_samples;
const isShown = (group, series) => series.conditions.some(condition => group.shown[condition]);
const isIn = (group, series) => series.conditions.some(condition => group.inside[condition]);
const conditionName = (series, condition) =>
  [series.name, data.layout.labels[condition]].filter(Boolean).join(", ");

function swatch(series) {
  return drawing(
    "svg",
    {class: "swatch", viewBox: "0 0 22 10"},
    drawing("path", {
      d: "M0 5H22",
      stroke: series.colour,
      "stroke-width": 3,
      "stroke-dasharray": DASHES[series.dash],
    }),
  );
}

/** The samples to draw, with a box to tick for each. */
function samplePicker(group, onchange) {
  const all = data.layout.series;
  const boxes = all.map(series =>
    element("input", {type: "checkbox", checked: !group || isShown(group, series), onchange}),
  );
  const tick = test => () => {
    boxes.forEach((box, at) => (box.checked = test(all[at])));
    onchange();
  };
  const node =
    all.length > 1 &&
    element(
      "div",
      {className: "controls samples"},
      all.map((series, at) =>
        element("label", {}, boxes[at], swatch(series), short(series.name, LONGEST_LABEL)),
      ),
      areMany(all.length) &&
        element(
          "span",
          {className: "switch"},
          button(
            "All",
            tick(() => true),
          ),
          button(
            "None",
            tick(() => false),
          ),
        ),
    );
  return {node, chosen: () => all.filter((_, at) => boxes[at].checked)};
}

/** A figure of curves, with a switch between `modes` if there are several. */
function switchedFigure(name, title, modes, samples, draw) {
  const canOverlay =
    data.layout.series.length > 1 &&
    samples.length <= data.style.colours.length &&
    !data.layout.needs_panels;
  let mode = canOverlay || !modes.includes(APART) ? OVERLAID : APART;
  const alone = {[APART]: "As measured", [OVERLAID]: data.control && "Less the control"};
  const label = name => (data.layout.series.length === 1 && alone[name]) || name;
  const options =
    modes.length > 1 &&
    choice("Layout", modes.map(label), label(mode), chosen => {
      mode = modes.find(each => label(each) === chosen);
      node.redraw();
    });
  const node = figure({name, title, options, draw: width => draw(mode, width)});
  return node;
}
