import { Refusal } from './api.js';
import { fill, html } from './dom.js';
import { count, perSecond, rateOf } from './format.js';
import { button, card, muted } from './widgets.js';

/** @import { Child } from './dom.js' */
/** @import { Page } from './page.js' */

/**
 * @template T
 * @typedef {{title: string, show: (item: T) => Child, sort?: string, number?: boolean}} Column
 */
/**
 * @template T
 * @typedef {{columns: Column<T>[], actions?: Record<string, (item: T) => unknown>, empty: string}} Layout
 */

const pageSize = 50;

/** @param {string} title @param {string} member @returns {Column<any>} */
export const textColumn = (title, member) => ({ title, sort: member, show: (item) => item[member] });

/** @param {string} title @param {string} member @returns {Column<any>} */
export function countColumn(title, member, format = count) {
  return { title, sort: member, number: true, show: (item) => figure(item[member], format) };
}

/** @param {string} title @param {string} counter @returns {Column<any>} */
export function rateColumn(title, counter) {
  return { title, sort: `message_stats.${counter}_details.rate`, number: true, show: (item) => figure(rateOf(item, counter), perSecond) };
}

/** Zeros recede, so that activity stands out. @param {number | undefined} value @param {typeof count} format */
const figure = (value, format) => (value ? format(value) : muted(format(value)));

/**
 * Rows stay in place and only changed cells are replaced, so a refresh keeps the focus.
 * @template T
 * @param {Layout<T>} layout @param {(column: Column<T>) => void} [onSort]
 */
export function table({ columns, actions = {}, empty }, onSort) {
  /** @type {T[]} */
  let items = [];
  const hasActions = Object.keys(actions).length > 0;
  const headings = columns.map((column) => html('th', { scope: 'col', class: column.number && 'number' },
    onSort && column.sort ? button(column.title, () => onSort(column)) : column.title));
  const body = html('tbody');
  const grid = html('table', { hidden: true },
    html('thead', {}, html('tr', {}, ...headings, hasActions && html('th', { 'aria-label': 'Actions' }))), body);
  const nothing = html('p', { class: 'empty' }, 'Loading…');

  /** @param {number} row */
  const buttonsFor = (row) => Object.entries(actions).map(([label, run]) => button(label, () => run(items[row]), 'quiet'));

  /** @param {T[]} latest */
  function show(latest) {
    items = latest;
    items.forEach((item, row) => fill(body.rows[row] ?? body.insertRow(),
      ...columns.map((column) => html('td', { class: column.number && 'number' }, column.show(item))),
      hasActions && html('td', { class: 'actions' }, ...buttonsFor(row))));
    while (body.rows.length > items.length) body.deleteRow(-1);
    grid.hidden = items.length === 0;
    nothing.hidden = items.length > 0;
    fill(nothing, empty);
  }
  return { element: html('div', { class: 'scroll' }, grid, nothing), headings, show };
}

/** @param {(step: number) => void} turn */
export function pager(turn) {
  const summary = html('span');
  const [back, forward] = [-1, 1].map((step) => {
    const control = button(step < 0 ? 'Previous' : 'Next', () => control.ariaDisabled === 'true' || turn(step), 'quiet');
    return control;
  });
  const element = html('div', { class: 'pager buttons', hidden: true }, summary, back, forward);
  /** @param {number} skipped @param {number} shown @param {number} total */
  function show(skipped, shown, total) {
    element.hidden = shown === total;
    fill(summary, shown > 0 && `${count(skipped + 1)}–${count(skipped + shown)} of ${count(total)}`);
    back.ariaDisabled = String(skipped === 0);
    forward.ariaDisabled = String(skipped + shown >= total);
  }
  return { element, show };
}

/** Each list's filter, order and page, for coming back to it. */
const queries = /** @type {Map<string, {page: number, name: string, sort: string, sort_reverse: boolean}>} */ (new Map());

/**
 * A card with one of the API's lists. The broker filters, sorts and pages it.
 * @template T
 * @param {Page} page @param {string} title @param {string} path
 * @param {Layout<T> & {filter?: boolean, tools?: Child[]}} layout
 */
export function listCard(page, title, path, layout) {
  const query = queries.get(path) ?? { page: 1, name: '', sort: '', sort_reverse: false };
  queries.set(path, query);
  /** @param {Partial<typeof query>} change */
  function ask(change) {
    Object.assign(query, { page: 1 }, change);
    page.refresh();
  }
  const rows = table(layout, ({ sort, number }) =>
    ask({ sort, sort_reverse: sort === query.sort ? !query.sort_reverse : !!number }));
  const pages = pager((step) => ask({ page: Math.max(1, query.page + step) }));
  const filter = html('input', { type: 'search', placeholder: 'Filter by name  ( / )', 'aria-label': 'Filter by name', value: query.name });
  filter.addEventListener('input', () => ask({ name: filter.value }));

  page.poll(async () => {
    const parameters = Object.entries({ ...query, page_size: pageSize }).filter(([, value]) => value).map(([name, value]) => [name, String(value)]);
    try {
      const answer = await page.get(`${path}?${new URLSearchParams(parameters)}`);
      rows.show(answer.items);
      pages.show((answer.page - 1) * pageSize, answer.items.length, answer.filtered_count);
    } catch (error) {
      if (!(error instanceof Refusal && error.message === 'page_out_of_range')) throw error;
      ask({});
    }
    const order = query.sort_reverse ? 'descending' : 'ascending';
    rows.headings.forEach((heading, i) => (heading.ariaSort = layout.columns[i].sort === query.sort ? order : null));
  });
  return card(title, [layout.filter && filter, ...(layout.tools ?? [])], rows.element, pages.element);
}
