const whole = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });

/** @typedef {(value: number | undefined) => string} Format */

/** @param {(value: number) => string} format @returns {Format} */
const orDash = (format) => (value) => (typeof value === 'number' ? format(value) : '–');

/** @param {number} value @param {[size: number, unit: string][]} units largest first */
function scaled(value, units) {
  const [size, unit] = units.find(([size]) => value >= size) ?? units[units.length - 1];
  return `${Number((value / size).toPrecision(3))} ${unit}`;
}

export const count = orDash((value) => whole.format(value));
export const compact = orDash((value) => short.format(value < 1 ? Number(value.toFixed(1)) : value));
export const perSecond = orDash((value) => `${compact(value)}/s`);
export const bytes = orDash((value) =>
  scaled(value, [[2 ** 40, 'TiB'], [2 ** 30, 'GiB'], [2 ** 20, 'MiB'], [2 ** 10, 'KiB'], [1, 'B']]));
export const bytesPerSecond = orDash((value) => `${bytes(value)}/s`);
export const milliseconds = orDash((value) =>
  scaled(value, [[86_400_000, 'd'], [3_600_000, 'h'], [60_000, 'min'], [1000, 's'], [1, 'ms']]));
export const dateTime = orDash((value) => new Date(value).toLocaleString(undefined, { dateStyle: 'short', timeStyle: 'medium' }));

/** @param {{message_stats?: import('./types.js').Rates}} item @param {string} counter */
export function rateOf(item, counter) {
  return item.message_stats?.[`${counter}_details`]?.rate ?? 0;
}

/** @param {unknown} value */
export function plain(value) {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof Error ? error.message : String(error);
}
