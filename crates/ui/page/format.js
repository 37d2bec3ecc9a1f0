// Numbers and times as people read them.

import { now } from "./api.js";

/** @type {(options: Intl.NumberFormatOptions) => (number: number) => string} */
const numbers = (options) => new Intl.NumberFormat("en", options).format;

export const count = numbers({ maximumFractionDigits: 0 });
export const rough = numbers({ notation: "compact", maximumSignificantDigits: 3 });

/** @type {(number: number, noun: string) => string} */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  if (milliseconds <= 0) return "< 1 s";
  if (seconds < 1) return `${Math.round(milliseconds)} ms`;
  if (seconds < 10) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (seconds < 60) return `${seconds} s`;
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} days`;
}

/**
 * The milliseconds between two times. Without an end, that is until now.
 * @type {(start: string, end: string | null) => number}
 */
export const between = (start, end) => Math.max(0, (end ? Date.parse(end) : now()) - Date.parse(start));

/** @param {string} time */
export function relative(time) {
  const minutes = Math.trunc((Date.parse(time) - now()) / 60_000);
  const format = new Intl.RelativeTimeFormat("en", { style: "short" });
  if (minutes === 0) return Date.parse(time) > now() + 5000 ? "within a minute" : "just now";
  if (Math.abs(minutes) < 120) return format.format(minutes, "minute");
  const hours = Math.trunc(minutes / 60);
  return Math.abs(hours) < 48 ? format.format(hours, "hour") : format.format(Math.trunc(hours / 24), "day");
}

/**
 * In UTC, as messages and logs are.
 * @param {string | number} time
 */
export const absolute = (time) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;
