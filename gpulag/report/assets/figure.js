// A Plotly figure that follows the page's width, with buttons to save it.

const EXPORT_WIDTH = 900;
const PRINT_WIDTH = 680;
const PNG_SCALE = 3;
const LETTER_WIDTH = 6.6;
const LINE_HEIGHT = 13;
const ABOVE = {y: 1, yref: "paper", yanchor: "bottom", showarrow: false};
const INK = "#222222";
const GREY = "#b8b8b8";
const AXIS = {
  showgrid: false,
  zeroline: false,
  showline: true,
  linecolor: INK,
  ticks: "outside",
  ticklen: 4,
  tickcolor: INK,
  automargin: true,
};

/** Plotly reads some HTML in its labels. */
const plain = text =>
  text.replace(/[\s\p{Cc}]+/gu, " ").replace(/[&<>%$]/g, mark => `&#${mark.charCodeAt(0)};`);
const titled = text => ({text: plain(text), standoff: 8, font: {size: 13}});
const FONT = "Arial, Helvetica, sans-serif";
const ruler = Object.assign(element("canvas").getContext("2d"), {font: `12px ${FONT}`});
const widthOf = texts =>
  texts.reduce((most, text) => Math.max(most, ruler.measureText(text).width), 0);

/** The library is slow to start. As a file, it is compiled in the background once the page shows. */
let plotlyStarted;
function plotly() {
  return (plotlyStarted ??= new Promise((resolve, onerror) => {
    const src = URL.createObjectURL(
      new Blob([byId("plotly").textContent], {type: "text/javascript"}),
    );
    document.head.append(element("script", {src, onerror, onload: () => resolve(window.Plotly)}));
  }));
}

function styled({traces, layout}, width) {
  const font = {family: FONT, size: 12, color: INK};
  const shared = {
    width,
    font,
    showlegend: false,
    dragmode: false,
    hovermode: "closest",
    paper_bgcolor: "white",
    plot_bgcolor: "white",
  };
  return {
    data: traces,
    layout: {...shared, ...layout, margin: {l: 60, r: 20, t: 15, b: 50, ...layout.margin}},
  };
}

/** On paper a figure needs the title and the key that the page shows around it. */
function forPaper(draw, title) {
  const picture = styled(draw(EXPORT_WIDTH), EXPORT_WIDTH);
  const {layout} = picture;
  const keyed = picture.data.filter(trace => trace.showlegend).map(trace => trace.name);
  if (keyed.length) {
    const room = widthOf(keyed) + 70;
    Object.assign(layout, {showlegend: true, width: EXPORT_WIDTH + room});
    layout.legend ??= {x: 1.02, y: 1};
    layout.margin.r += room;
    layout.height = Math.max(layout.height, 20 * keyed.length + 90);
  }
  layout.title = {
    text: plain(title),
    x: 0.01,
    y: 1,
    yanchor: "top",
    pad: {t: 10},
    font: {size: 15},
  };
  layout.margin.t += 30;
  layout.height += 30;
  return picture;
}

/** `draw(width)` returns `{traces, layout}`. */
function savingButtons(name, title, draw) {
  const save = format => async () => {
    const picture = forPaper(draw, title);
    const {width, height} = picture.layout;
    const options = {
      width,
      height,
      imageDataOnly: true,
      ...(format === "png" ? {format, scale: PNG_SCALE} : {format: "svg"}),
    };
    const image = await (await plotly()).toImage(picture, options);
    if (format === "pdf") printAlone(name, image, width, height);
    else if (format === "svg") download(`${name}.svg`, image, "image/svg+xml");
    else
      download(
        `${name}.png`,
        Uint8Array.from(atob(image), letter => letter.charCodeAt(0)),
        "image/png",
      );
  };
  const hints = {
    svg: "For a drawing program",
    pdf: "Choose Save as PDF in the print dialogue",
    png: "For slides",
  };
  return element(
    "span",
    {className: "saving end"},
    "Save as",
    Object.entries(hints).map(([format, hint]) =>
      button(format.toUpperCase(), save(format), {title: hint}),
    ),
  );
}

/** What `draw` returns may also have a `caption`, and an `onclick` that gets the point. */
function figure({name, title, draw, options = []}) {
  const plot = element("div", {className: "plot", role: "img", ariaLabel: title});
  const caption = element("figcaption");
  const node = element(
    "figure",
    {id: `figure-${name}`},
    controls(options, savingButtons(name, title, draw)),
    plot,
    caption,
  );
  let drawnWidth = 0;
  node.redraw = async () => {
    const width = (drawnWidth = node.clientWidth);
    if (!width) return;
    const drawn = draw(width);
    const picture = styled(drawn, width);
    caption.textContent = drawn.caption ?? "";
    plot.style.height = `${picture.layout.height}px`;
    plot.style.setProperty("--print-zoom", Math.min(1, PRINT_WIDTH / width));
    await (
      await plotly()
    ).react(plot, picture.data, picture.layout, {displayModeBar: false, doubleClick: false});
    plot.removeAllListeners("plotly_click");
    plot.on("plotly_click", event => drawn.onclick?.(event.points[0]));
    node.dataset.drawn = "";
  };
  new ResizeObserver(() =>
    requestAnimationFrame(() => {
      if (node.clientWidth && node.clientWidth !== drawnWidth && !matchMedia("print").matches)
        node.redraw();
    }),
  ).observe(node);
  return node;
}

/** Free what Plotly holds for the figures within `node`, and put `children` in their place. */
function refill(node, ...children) {
  for (const plot of node.querySelectorAll(".js-plotly-plot")) Plotly.purge(plot);
  node.replaceChildren(...present(children));
}
