// The reader's place, kept in the address after `#`.

/** @typedef {Partial<Record<"namespace" | "job" | "instance" | "show" | "search" | "page", string>>} Route */

/** @returns {Route} */
export const currentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Route} route */
export const query = (route) => new URLSearchParams(Object.entries(route).filter(([, value]) => value)).toString();

/** @param {Route} route */
export const href = (route) => `#${query(route)}`;
