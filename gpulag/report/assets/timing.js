// Delays with their intervals, and who leads.

const MOST_LEADERS = 12;

/** The members' delays or, where a result has none, their lags in steps if these differ. */
function timingColumn(group) {
  const column = columnOf(data.members, group.timing);
  return group.timing === "lag" ? {...column, heading: "lag (steps)"} : column;
}

/** Put each member's delay beside its row of the heat map, and return the words that explain it. */
function addTimingPanel({traces, layout}, members, timing) {
  const [lows, highs, directions] = ["delay_low", "delay_high", "direction"].map(name =>
    valuesOf(data.members, name),
  );
  const isDense = members.length > data.style.most_named_rows;
  const words = [];
  const interval = member => (lows ? ` (${shown(lows[member])} to ${shown(highs[member])})` : "");
  const label = member => {
    const name = nameOf(data.gene_of_member[member]);
    return plain(`${name}: ${shown(timing.values[member], timing.kind)}${interval(member)}`);
  };
  layout.xaxis2 = {
    ...AXIS,
    automargin: false,
    anchor: "y",
    domain: [layout.xaxis.domain[1] + 0.03, 1],
    title: titled(timing.heading),
    zeroline: true,
    zerolinecolor: "#888888",
    nticks: 5,
    tickangle: 0,
    tickfont: {size: 11},
  };
  if (lows) {
    const lines = members.map((member, row) => [
      [lows[member], highs[member]],
      [row, row],
    ]);
    traces.push({...thinLines(lines, "#9aa3ad"), opacity: 1, xaxis: "x2", showlegend: false});
    words.push("Points are delays against the median member, with 95% intervals.");
  } else {
    layout.xaxis2.dtick = Math.ceil(
      (timing.values[members.at(-1)] - timing.values[members[0]] + 1) / 5,
    );
  }
  const kinds = [...new Set(members.map(member => directions[member]))].sort().reverse();
  for (const kind of kinds) {
    const rows = range(members.length).filter(row => directions[members[row]] === kind);
    const some = rows.map(row => members[row]);
    const isOpposite = kind.startsWith("opposite");
    const symbol =
      (isOpposite ? "diamond" : "circle") + (kind.includes("uncertain") ? "-open" : "");
    traces.push({
      x: some.map(member => timing.values[member]),
      y: rows,
      xaxis: "x2",
      mode: "markers",
      name: kind,
      showlegend: kinds.length > 1,
      marker: {size: isDense ? 4 : 7, color: data.style.colours[+isOpposite], symbol},
      text: some.map(label),
      hoverinfo: "text",
    });
  }
  layout.legend = {x: 1.01, y: 0, yanchor: "bottom", itemsizing: "constant"};
  if (kinds.some(kind => kind.startsWith("opposite")))
    words.push("Orange diamonds are opposite members.");
  if (kinds.some(kind => kind.includes("uncertain")))
    words.push("An open point has an uncertain direction.");
  return words.join(" ");
}

function leaders(group, geneButton) {
  const timings = valuesOf(data.members, "timing");
  const delays = valuesOf(data.members, "delay");
  const caveat = aside("A delay is a similarity in timing, not proof of regulation.");
  if (!timings && delays) return [aside("In a rhythm, genes have phases and none leads."), caveat];
  if (!timings)
    return [
      aside(
        "Lags count whole time points and have no intervals, so no gene is named as a leader. A lag is a similarity in timing, not proof of regulation.",
      ),
    ];
  const named = (word, verb, members) => {
    const some = members.filter(member => timings[member] === word);
    const rest = some.length - MOST_LEADERS;
    const entries = some
      .slice(0, MOST_LEADERS)
      .map((member, at) => [
        at ? ", " : "",
        element(
          "span",
          {className: "unbroken"},
          geneButton(data.gene_of_member[member]),
          ` (${present([shown(delays[member]), data.layout.unit]).join(" ")})`,
        ),
      ]);
    return element(
      "p",
      {className: word},
      some.length
        ? [
            element(
              "b",
              {},
              `${counted(some.length, "gene")} ${some.length === 1 ? word : verb}: `,
            ),
            ...entries,
            rest > 0 ? `, and ${grouped(rest)} more.` : ".",
          ]
        : `No gene clearly ${word} the median member.`,
    );
  };
  return [
    named("leads", "lead", [...group.members]),
    named("follows", "follow", [...group.members].reverse()),
    caveat,
  ];
}
