import { exchangeName, pathOf } from './api.js';
import { fill, html, svg } from './dom.js';
import { plain } from './format.js';

/** @import { Child } from './dom.js' */
/** @import { Declared, Fields } from './types.js' */

/** @param {string} title @param {Child[]} tools @param {Child[]} body */
export function card(title, tools, ...body) {
  const header = html('header', {}, html('h2', {}, title), html('div', { class: 'buttons' }, ...tools));
  return html('section', { class: 'card', 'aria-label': title }, header, ...body);
}

/** @param {Child[]} cards */
export const sideBySide = (...cards) => html('div', { class: 'columns' }, ...cards);

/** @param {string} label @param {() => unknown} onclick @param {string} [style] */
export const button = (label, onclick, style) => html('button', { type: 'button', class: style, onclick }, label);

/** @param {Child} text */
export const muted = (text) => html('span', { class: 'muted' }, text);

/** @param {string} text */
export const code = (text) => (text === '' ? muted('(empty)') : html('code', {}, text));

/** @param {string[]} names */
export const hashOf = (...names) => `#/${pathOf(...names)}`;

/** @param {string} label @param {string[]} names */
export const link = (label, ...names) => html('a', { href: hashOf(...names) }, label);

/** @param {string} vhost @param {string} name */
export const queueLink = (vhost, name) => link(name, 'queues', vhost, name);

/** @param {string} vhost @param {string} name */
export const exchangeLink = (vhost, name) => link(name || '(default)', 'exchanges', vhost, exchangeName(name));

/** @param {(string | false | undefined)[]} labels */
export function chips(labels) {
  return html('span', { class: 'chips' }, ...labels.map((label) => !!label && html('span', { class: 'chip' }, label)));
}

/** @param {Fields} [fields] */
export const fieldChips = (fields) => chips(Object.entries(fields ?? {}).map(([name, value]) => `${name}: ${plain(value)}`));

/** @param {Declared} item */
export function features(item) {
  return chips([
    item.durable && 'durable', item.auto_delete && 'auto-delete', item.exclusive && 'exclusive', item.internal && 'internal',
    ...Object.keys(item.arguments ?? {}).filter((name) => name !== 'x-queue-type').map((name) => name.replace(/^x-/, '')),
    item.policy && `policy: ${item.policy}`,
  ]);
}

/** @type {Record<string, string | undefined>} */
const tones = {
  running: 'good', active: 'good', starting: 'warn', flow: 'warn', blocking: 'warn', joining: 'warn', draining: 'warn', leaving: 'warn',
  blocked: 'bad', terminated: 'bad', error: 'bad', down: 'bad', minority: 'bad',
};

/** @param {string} [name] */
export const state = (name) => !!name && html('span', { class: `state ${tones[name] ?? ''}` }, name);

/** @param {number} share from 0 to 1 @param {string} label */
export function meter(share, label) {
  const bar = svg('rect', { width: `${Math.ceil(100 * share) || 0}%`, height: '100%', class: share > 0.9 && 'full' });
  return html('span', { class: 'meter' }, svg('svg', { 'aria-hidden': 'true' }, bar), label);
}

export function tiles() {
  const element = html('dl', { class: 'tiles' });
  /** @param {Record<string, string>} figures */
  const show = (figures) => fill(element, ...Object.entries(figures).map(([label, value]) =>
    html('div', { class: 'card' }, html('dt', {}, label), html('dd', {}, value))));
  return { element, show };
}

export function facts() {
  const element = html('dl', { class: 'facts' });
  /** @param {Record<string, Child>} values of which the blank ones are left out */
  const show = (values) => fill(element, ...Object.entries(values).flatMap(([label, value]) => {
    const detail = html('dd', {}, value);
    return detail.textContent ? [html('dt', {}, label), detail] : [];
  }));
  return { element, show };
}
