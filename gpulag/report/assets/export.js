// Downloads and the clipboard.

/** As in the result's own files: an apostrophe keeps a spreadsheet from running a name. */
function asCell(value) {
  if (typeof value !== "string")
    return Number.isFinite(value)
      ? String(Number.isInteger(value) ? value : +value.toPrecision(5))
      : "";
  const text = /^ *[=+\-@\t\r']/.test(value) ? `'${value}` : value;
  return /[\t\r\n"]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const asTsv = rows => rows.map(cells => cells.map(asCell).join("\t") + "\n").join("");

function download(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], {type}));
  element("a", {href, download: name.replace(/[^\w.-]+/g, "-")}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    announce(`Copied ${what}.`);
  } catch {
    announce("The browser does not allow copying. Use the download instead.");
  }
}

/** Browsers write vector PDFs only by printing, so print the figure alone on paper of its size. */
function printAlone(name, svg, width, height) {
  const picture = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  const paper = element("style", {}, `@page { size: ${width}px ${height + 1}px; margin: 0; }`);
  const sheet = element("div", {id: "sheet"}, paper, picture);
  const title = document.title;
  byId("sheet")?.remove();
  document.body.append(sheet);
  document.title = name;
  addEventListener(
    "afterprint",
    () => {
      sheet.remove();
      document.title = title;
    },
    {once: true},
  );
  print();
}
