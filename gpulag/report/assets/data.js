// The data that packing.py wrote, and how its figures are shown.

const ARRAYS = {float64: Float64Array, int32: Int32Array, int8: Int8Array};
const LARGEST_CODE = 127;
const NO_VALUE = -128;
const SMALLEST_P = 1.001e-300;
let data;
let curves;

async function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const length = new DataView(buffer).getUint32(0, true);
  const resolve = value => {
    if (value?.$) return new ARRAYS[value.$[0]](buffer, 8 + length + value.$[1], value.$[2]);
    const isFlat = !value || typeof value !== "object" || typeof value[0] === "string";
    if (!isFlat) for (const key of Object.keys(value)) value[key] = resolve(value[key]);
    return value;
  };
  return resolve(JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 8, length))));
}

async function load() {
  [data, curves] = await Promise.all([unpack("tables"), unpack("curves")]);
  if (curves) {
    curves.position = new Int32Array(data.reasons.length).fill(-1);
    curves.rows.forEach((gene, at) => (curves.position[gene] = at));
  }
  for (const family of data.families) {
    family.groups.forEach((group, at) => Object.assign(group, {family, at, terms: []}));
    family.byNumber = new Map(family.groups.map(group => [group.number, group]));
    valuesOf(family.terms, "group")?.forEach((number, at) =>
      family.byNumber.get(number)?.terms.push(at),
    );
  }
}

const columnOf = (table, name) => table?.find(column => column.name === name);
const valuesOf = (table, name) => columnOf(table, name)?.values;
const addressOf = group => `#${group.family.key}-${group.number}`;
const idOf = gene => data.genes[0].values[gene];
const nameOf = gene => data.genes[data.symbol_column ?? 0].values[gene] || idOf(gene);
const hasCurve = gene => Boolean(curves) && curves.position[gene] >= 0;

/** A gene's `count` shares of its height: by default, a mean or a spread for each condition. */
function decoded(codes, gene, count = data.layout.x.length) {
  const first = curves.position[gene] * count;
  return Array.from(codes.subarray(first, first + count), code =>
    code === NO_VALUE ? NaN : code / LARGEST_CODE,
  );
}

/** The member at this position in the group, in standard deviations. */
function standardised(group, at) {
  const gene = data.gene_of_member[group.members[at]];
  return hasCurve(gene) ? decoded(curves.means, gene).map(value => value * group.gains[at]) : null;
}

/** A shape, put back at this gene's level and height. */
function inUnitsOf(gene, shape) {
  const at = curves.position[gene];
  const count = curves.levels.length / curves.rows.length;
  return Array.from(
    shape,
    (value, condition) =>
      curves.levels[at * count + curves.block[condition]] + curves.heights[at] * value,
  );
}

function spreadOf(gene) {
  const at = curves.position[gene];
  return (
    curves.spreads &&
    decoded(curves.spreads, gene).map(value => value * curves.widest[at] * curves.heights[at])
  );
}

function shown(value, kind = "number") {
  if (kind === "text") return value ?? "";
  if (value === undefined || Number.isNaN(value)) return "";
  if (kind === "count") return String(value);
  if (kind === "probability" && value < SMALLEST_P) return "< 1e-300";
  const size = Math.abs(value);
  if (size === Infinity) return value > 0 ? "∞" : "-∞";
  if (size && (size < 1e-3 || size >= 1e6)) return value.toExponential(1);
  if (size >= 100 || !size) return value.toFixed(0);
  return size < 0.1 ? value.toPrecision(2) : value.toFixed(size < 10 ? 2 : 1);
}
