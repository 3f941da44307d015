// Small helpers. Text only ever enters the page as text nodes.

function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...present(children));
  return node;
}

function drawing(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

const present = children => children.flat(2).filter(Boolean);
const byId = id => document.getElementById(id);
const button = (text, onclick, more = {}) =>
  element("button", {type: "button", onclick, ...more}, text);
const aside = (...text) => element("p", {className: "aside"}, ...text);
const controls = (...children) => element("div", {className: "controls"}, ...children);
const section = (title, ...children) =>
  element("section", {}, element("h2", {}, title), ...children);
const range = count => Array.from({length: count}, (_, at) => at);
const capital = text => text[0].toUpperCase() + text.slice(1);
const grouped = number => number.toLocaleString("en");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Names often differ only at one end, so the middle goes. */
function short(text, most) {
  const half = Math.floor(most / 2);
  return text.length <= most ? text : `${text.slice(0, most - half - 1)}…${text.slice(-half)}`;
}

/** Buttons of which one is pressed. */
function choice(label, names, first, onchange) {
  const buttons = names.map(name =>
    button(
      name,
      () => {
        for (const each of buttons) each.ariaPressed = each.textContent === name;
        onchange(name);
      },
      {ariaPressed: name === first},
    ),
  );
  return element("span", {className: "switch", role: "group", ariaLabel: label}, buttons);
}

function announce(text) {
  byId("status").textContent = text;
  clearTimeout(announce.timer);
  announce.timer = setTimeout(() => (byId("status").textContent = ""), 2500);
}

/** Call `change(true)` before printing, and `change(false)` after it. */
function whenPrinting(node, change) {
  node.classList.add("prints-whole");
  node.onprinting = change;
  return node;
}
