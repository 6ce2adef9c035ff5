// Making and finding elements. Text only ever becomes text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {string} text
 * @param {() => unknown} onclick
 * @param {string} [label] What a screen reader says, if the text alone would not do.
 * @returns {HTMLButtonElement}
 */
export function button(text, onclick, label) {
  return element("button", { type: "button", onclick, ariaLabel: label ?? null }, text);
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function find(id, type) {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new TypeError(`#${id} is not a ${type.name}`);
}

/**
 * Gives a parent these children. Those that are the same as before stay, and so does a selection in them.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/**
 * @param {number} number
 * @param {string} noun
 * @returns {string}
 */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {unknown} fault */
export function showError(fault) {
  find("error", HTMLElement).textContent = fault instanceof Error ? fault.message : String(fault);
}

/**
 * A button that copies a text, and says so.
 * @param {() => string} text
 * @param {string} label
 * @returns {HTMLButtonElement}
 */
export function copyButton(text, label) {
  const made = button("Copy", copy, label);
  async function copy() {
    // A page that came by plain HTTP from another machine has only the older way.
    const field = element("textarea", { value: text() });
    await (navigator.clipboard?.writeText(field.value) ?? Promise.reject()).catch(() => {
      document.body.appendChild(field).select();
      document.execCommand("copy");
      field.remove();
      made.focus();
    });
    made.textContent = "Copied";
    setTimeout(() => made.replaceChildren("Copy"), 1500);
  }
  return made;
}

/**
 * @param {string} name
 * @param {string} text
 */
export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
