import { call, exchangeName, pathOf } from '../api.js';
import { fill, html } from '../dom.js';
import { formOf } from '../form.js';
import { count, dateTime, milliseconds } from '../format.js';
import { countColumn, listCard, textColumn } from '../table.js';
import { card, chips, code, exchangeLink, fieldChips, hashOf, link, muted, queueLink, sideBySide } from '../widgets.js';
import { destinationOf } from './bindings.js';

/** @import { Page } from '../page.js' */
/** @import { Hop, Unroutable } from '../types.js' */

/** @param {Page} page @param {string} [vhost] @param {string} [exchange] @param {string} [key] explained at once */
export function routing(page, vhost, exchange, key) {
  const steps = html('ol', { class: 'hops', 'aria-live': 'polite' },
    html('li', {}, muted('The bindings that a message would follow, and the queues that it would reach.')));
  const form = formOf({
    action: 'Explain',
    fields: [
      { ...page.vhostField(vhost), fixed: false },
      { name: 'exchange', label: 'Exchange', value: exchange, half: true },
      { name: 'routing_key', label: 'Routing key', value: key },
      { name: 'headers', label: 'Headers', type: 'json' },
    ],
    run: async ({ vhost, exchange, ...message }) => {
      fill(steps);
      /** @type {{hops: Hop[], queues: string[]}} */
      const { hops, queues } = await call('POST', pathOf('leveret', 'explain', vhost, exchangeName(exchange)), message);
      fill(steps, ...hops.map((hop) => stepOf(vhost, hop)), outcomeOf(vhost, queues));
    },
  });
  page.title('Routing', 'Find out where a message would go. Nothing is published.');
  page.add(sideBySide(card('Explain a route', [], form), card('Route', [], html('div', { class: 'padded' }, steps))), unroutableCard(page));
  if (key !== undefined) form.requestSubmit();
}

/** @param {string} vhost @param {Hop} hop */
function stepOf(vhost, hop) {
  return html('li', {},
    html('p', {}, exchangeLink(vhost, hop.exchange), ' ', chips([hop.type, !!hop.delay_ms && `holds it for ${milliseconds(hop.delay_ms)}`])),
    ...hop.bindings.map((binding) => html('p', {}, code(binding.routing_key), ' ', fieldChips(binding.arguments), ' → ', destinationOf(binding))),
    hop.bindings.length === 0 && html('p', {}, muted('No binding matches.')),
    hop.alternate_exchange && html('p', {}, muted('Alternate exchange → '), exchangeLink(vhost, hop.alternate_exchange)));
}

/** @param {string} vhost @param {string[]} queues */
function outcomeOf(vhost, queues) {
  if (queues.length === 0) return html('li', { class: 'bad' }, 'Reaches no queue');
  return html('li', { class: 'good' }, `Reaches ${count(queues.length)} ${queues.length === 1 ? 'queue' : 'queues'}`,
    html('p', {}, ...queues.flatMap((queue, i) => [i > 0 && ', ', queueLink(vhost, queue)])));
}

/** @param {Page} page */
function unroutableCard(page) {
  return listCard(page, 'Latest unroutable keys', page.scoped('leveret/unroutable'), {
    empty: 'No message has gone unrouted.',
    actions: {
      Explain: (/** @type {Unroutable} */ lost) => location.assign(hashOf('routing', lost.vhost, exchangeName(lost.exchange), lost.routing_key)),
    },
    columns: [
      { title: 'Last seen', sort: 'last_seen', show: (lost) => dateTime(lost.last_seen) },
      textColumn('Vhost', 'vhost'),
      { title: 'Exchange', sort: 'exchange', show: (lost) => exchangeLink(lost.vhost, lost.exchange) },
      { title: 'Routing key', sort: 'routing_key', show: (lost) => code(lost.routing_key) },
      { title: 'Publisher', show: (lost) => link(lost.connection_name || lost.connection, 'connections', lost.connection) },
      textColumn('User', 'user'),
      { title: 'Fate', show: (lost) => (lost.mandatory ? 'returned' : 'dropped') },
      countColumn('Messages', 'count'),
    ],
  });
}
