// The only place that makes nodes. Strings always become text.

/** @typedef {Node | string | number | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

// Characters that would be invisible, or would reorder the text around them.
const deceptive = /(?![\t\n])[\p{Cc}\p{Bidi_Control}\u200b\ufeff]/gu;

/** @param {string} text */
function visible(text) {
  return text.replace(deceptive, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** @param {Child[]} children */
function nodesOf(children) {
  return children.flatMap((child) => {
    if (child === false || child === null || child === undefined) return [];
    return child instanceof Node ? child : document.createTextNode(visible(String(child)));
  });
}

/**
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? '' : String(value));
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * Sets an element's children, and keeps those that would look the same, so that focus and
 * selection survive a refresh. A kept node keeps its old listeners.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const nodes = nodesOf(children);
  nodes.forEach((node, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
  while (parent.childNodes.length > nodes.length) parent.lastChild?.remove();
}
