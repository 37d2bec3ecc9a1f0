// Makes elements and brings the page up to date. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/** @param {string} namespace */
function maker(namespace) {
  /** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => Element} */
  return (tag, attributes = {}, ...children) => {
    const element = document.createElementNS(namespace, tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (value !== false && value !== null && value !== undefined) {
        element.setAttribute(name, value === true ? "" : String(value));
      }
    }
    for (const child of children) {
      if (child) element.append(child);
    }
    return element;
  };
}

export const html = maker("http://www.w3.org/1999/xhtml");
export const svg = maker("http://www.w3.org/2000/svg");

/**
 * Gives an element these children. It changes only what differs, so focus, selection, scrolling and open sections
 * survive each update. `data-key` tells siblings apart that come, go or move.
 * @param {string} id
 * @param {...Child} children
 */
export function show(id, ...children) {
  const [live, focused] = [document.getElementById(id), document.activeElement];
  if (live) patchChildren(live, html("div", {}, ...children));
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** @param {Node} node */
const keyOf = (node) => (node instanceof Element && node.getAttribute("data-key")) || "";

/** @type {(live: Element, fresh: Element) => void} */
function patchChildren(live, fresh) {
  /** @type {(node: Node) => string} */
  const kindOf = (node) => `${node.nodeName} ${keyOf(node)}`;
  const unused = Map.groupBy([...live.childNodes], kindOf);
  const children = [...fresh.childNodes].map((wanted) => {
    const old = unused.get(kindOf(wanted))?.shift();
    if (old) patch(old, wanted);
    return old ?? wanted;
  });
  for (const old of [...unused.values()].flat()) old.remove();
  let place = live.firstChild;
  for (const child of children) {
    if (child === place) place = place.nextSibling;
    else live.insertBefore(child, place);
  }
}

/** @type {(live: Node, fresh: Node) => void} */
function patch(live, fresh) {
  if (live.isEqualNode(fresh)) return;
  if (!(live instanceof Element && fresh instanceof Element)) {
    live.nodeValue = fresh.nodeValue;
    return;
  }
  const names = new Set([...live.getAttributeNames(), ...fresh.getAttributeNames()]);
  // Whether a section is open is the reader's choice.
  names.delete("open");
  for (const name of names) {
    const value = fresh.getAttribute(name);
    if (value === null) live.removeAttribute(name);
    else if (value !== live.getAttribute(name)) live.setAttribute(name, value);
  }
  if (live instanceof HTMLInputElement && live.value !== live.defaultValue) live.value = live.defaultValue;
  patchChildren(live, fresh);
}
