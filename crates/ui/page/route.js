// The reader's place, kept in the address after `#`.

/** @typedef {"namespace" | "job" | "instance" | "show" | "search" | "page" | "until" | "day" | "after"} Part */
/** @typedef {Partial<Record<Part, string>>} Route */

/** @type {(address: { hash: string }) => Route} */
export const routeOf = ({ hash }) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

export const currentRoute = () => routeOf(location);

/** @param {Route} route */
export const query = (route) => new URLSearchParams(Object.entries(route).filter(([, value]) => value)).toString();

/** @param {Route} route */
export const href = (route) => `#${query(route)}`;
