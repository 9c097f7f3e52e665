import { fill, html, svg } from './dom.js';
import { card } from './widgets.js';

const spanMs = 60_000;
// Readings further apart than this have a pause between them, which no line may bridge.
const gapMs = 5000;
const width = 600;
const height = 100;

/** @typedef {{time: number, values: (number | undefined)[]}} Reading */

/** The least round number that is not below the peak. @param {number} peak */
function ceilingOf(peak) {
  const unit = 10 ** Math.floor(Math.log10(peak));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= peak) ?? 10);
}

/** A line for each series, over the last minute. */
export class Chart {
  /** @type {Reading[]} */
  #readings = [];
  /** @type {number | undefined} how far along the pointer is, from 0 to 1 */
  #pointer;
  #legend = html('div', { class: 'legend' });
  #axis = html('div', { class: 'y-axis', 'aria-hidden': 'true' });
  #canvas = svg('svg', { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: 'none', 'aria-hidden': 'true' });

  /** @param {string} title @param {string[]} series @param {import('./format.js').Format} format */
  constructor(title, series, format) {
    this.series = series;
    this.format = format;
    const times = ['60 s ago', '30 s', 'now'].map((label) => html('span', {}, label));
    const timeAxis = html('div', { class: 'x-axis', 'aria-hidden': 'true' }, ...times);
    this.element = card(title, [this.#legend], html('div', { class: 'plot' }, this.#axis, this.#canvas, timeAxis));
    this.#canvas.addEventListener('pointermove', (event) => this.#point(event.offsetX / this.#canvas.clientWidth));
    this.#canvas.addEventListener('pointerleave', () => this.#point(undefined));
    this.#draw();
  }

  /** @param {(number | undefined)[]} values one for each series */
  add(...values) {
    const time = Date.now();
    this.#readings = [...this.#readings.filter((reading) => reading.time > time - spanMs - gapMs), { time, values }];
    this.#draw();
  }

  /** @param {number | undefined} pointer */
  #point(pointer) {
    this.#pointer = pointer;
    this.#draw();
  }

  /** @param {Reading} reading */
  #xOf(reading) {
    return width * (1 - (this.#readings[this.#readings.length - 1].time - reading.time) / spanMs);
  }

  #draw() {
    const top = ceilingOf(Math.max(1, ...this.#readings.flatMap((reading) => reading.values.map((value) => value ?? 0))));
    const shown = this.#readings.findLast((reading) => this.#xOf(reading) <= width * (this.#pointer ?? 1));
    fill(this.#axis, ...[top, top / 2, 0].map((value) => html('span', {}, this.format(value))));
    fill(this.#legend, ...this.series.map((name, i) =>
      html('span', { class: `series-${i}` }, name, html('strong', {}, this.format(shown?.values[i])))));
    fill(this.#canvas,
      svg('path', { class: 'grid', d: [0.5, height / 2, height - 0.5].map((y) => `M0 ${y}H${width}`).join('') }),
      ...this.series.map((_, i) => this.#curve(i, top)).reverse(),
      shown && this.#pointer !== undefined && svg('path', { class: 'cursor', d: `M${this.#xOf(shown)} 0V${height}` }));
  }

  /** @param {number} series @param {number} top */
  #curve(series, top) {
    /** @type {number[][][]} */
    const runs = [];
    let previous = -Infinity;
    for (const reading of this.#readings) {
      const value = reading.values[series];
      if (value === undefined) continue;
      if (reading.time - previous > gapMs) runs.push([]);
      runs[runs.length - 1].push([this.#xOf(reading), 1 + (height - 2) * (1 - value / top)]);
      previous = reading.time;
    }
    const line = runs.map((run) => `M${run.join(' ')}h0`).join('');
    const area = runs.map((run) => `M${run[0][0]},${height} ${run.join(' ')}V${height}z`).join('');
    return svg('g', { class: `series-${series}` }, svg('path', { class: 'area', d: area }), svg('path', { class: 'line', d: line }));
  }
}
