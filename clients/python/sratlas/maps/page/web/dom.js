// Making elements. Strings become text nodes, so a name or a formula is never read as HTML.

export const byId = (id) => document.getElementById(id);

/** Leaves out what is false or missing, so that a condition can stand among the children. */
export const present = (children) => children.flat(Infinity).filter((child) => child);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const note = (...children) => html("p", { class: "note" }, children);

/** A labelled menu. Each option is a value, its text, and whether it is disabled. */
export function menu(id, label, options, chosen, change) {
  const items = options.map(([value, text, disabled]) =>
    html("option", { value, selected: value === chosen, disabled }, text),
  );
  const select = html("select", { id, onchange: () => change(select.value) }, items);
  return html("label", { class: "menu" }, label, select);
}

/** Makes a button copy a text, and say so. */
export function copying(button, text) {
  const label = button.textContent;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text());
      button.textContent = byId("spoken").textContent = "Copied";
      setTimeout(() => (button.textContent = label), 1500);
    } catch {
      // Browsers deny the clipboard to a page that came over plain HTTP.
      prompt("Copy this:", text());
    }
  });
  return button;
}

/** Gives a canvas a pixel for each of the screen's, and returns a pen that works in CSS pixels. */
export function freshPen(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}
