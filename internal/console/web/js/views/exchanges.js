import { exchangeName, pathOf } from '../api.js';
import { Chart } from '../chart.js';
import { perSecond, rateOf } from '../format.js';
import { listCard, rateColumn, textColumn } from '../table.js';
import { button, card, exchangeLink, facts, features, fieldChips, hashOf, sideBySide } from '../widgets.js';
import { incomingBindings, outgoingBindings } from './bindings.js';
import { askToDeclare } from './declare.js';
import { askToPublish } from './publish.js';

/** @import { Page } from '../page.js' */
/** @import { Declared } from '../types.js' */

const types = ['direct', 'topic', 'fanout', 'headers', 'x-consistent-hash', 'x-delayed-message'];

/** @param {Page} page */
export function exchangeList(page) {
  const add = () => askToDeclare(page, 'exchange',
    [{ name: 'type', label: 'Type', options: types, half: true }, { name: 'internal', label: 'Internal: only exchanges publish to it', type: 'checkbox' }],
    'Such as {"alternate-exchange": "rest"}');
  page.title('Exchanges', 'Where messages are published, and routed by bindings.', button('Add exchange', add, 'primary'));
  page.add(listCard(page, 'All exchanges', page.scoped('exchanges'), {
    filter: true,
    empty: 'No exchanges.',
    columns: [
      { title: 'Name', sort: 'name', show: (/** @type {Declared} */ exchange) => exchangeLink(exchange.vhost, exchange.name) },
      textColumn('Vhost', 'vhost'),
      textColumn('Type', 'type'),
      { title: 'Features', show: features },
      rateColumn('In', 'publish_in'),
      rateColumn('Out', 'publish_out'),
    ],
  }));
}

/** @param {Page} page @param {string} vhost @param {string} name */
export function exchangeDetail(page, vhost, name) {
  const path = pathOf('exchanges', vhost, name);
  const details = facts();
  const rates = new Chart('Message rates', ['In', 'Out'], perSecond);
  const remove = () => page.confirm('Delete exchange', `"${name}" and its bindings will be removed.`, path,
    () => location.assign(hashOf('exchanges')));
  page.intervalMs = 1000;
  page.title(name, `Exchange in ${vhost}`,
    button('Publish', () => askToPublish(page, vhost, name, '')),
    button('Explain a route', () => location.assign(hashOf('routing', vhost, name))),
    !name.startsWith('amq.') && button('Delete', remove, 'danger'));
  page.add(sideBySide(rates.element, card('Details', [], details.element)));
  if (name !== exchangeName('')) page.add(outgoingBindings(page, vhost, name), incomingBindings(page, vhost, 'exchange', name));
  page.poll(async () => {
    /** @type {Declared} */
    const exchange = await page.get(path);
    rates.add(rateOf(exchange, 'publish_in'), rateOf(exchange, 'publish_out'));
    details.show({ Type: exchange.type, Features: features({ ...exchange, arguments: {} }), Arguments: fieldChips(exchange.arguments) });
  });
}
