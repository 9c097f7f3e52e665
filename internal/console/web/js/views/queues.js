import { call, pathOf } from '../api.js';
import { count } from '../format.js';
import { countColumn, listCard, table, textColumn } from '../table.js';
import { button, card, facts, features, fieldChips, hashOf, link, queueLink, sideBySide, state, tiles } from '../widgets.js';
import { incomingBindings } from './bindings.js';
import { browseCard } from './browse.js';
import { replicaCard } from './cluster.js';
import { askToDeclare } from './declare.js';
import { askToPublish } from './publish.js';
import { trafficCharts, trafficColumns, trafficFigures } from './traffic.js';

/** @import { Page } from '../page.js' */
/** @import { Consumer, Queue } from '../types.js' */

const consumersShown = 100;
const nodeColumn = { title: 'Node', sort: 'node', show: (/** @type {Queue} */ queue) => (queue.state === 'running' ? queue.node : state(queue.state)) };

/** @param {Page} page */
export function queueList(page) {
  const add = () => askToDeclare(page, 'queue',
    [{ name: 'type', label: 'Type', options: ['default', 'classic', 'quorum'], half: true }],
    'Such as {"x-message-ttl": 60000, "x-dead-letter-exchange": "dead"}',
    ({ type, ...queue }) => (type === 'default' ? queue : { ...queue, arguments: { ...queue.arguments, 'x-queue-type': type } }));
  page.title('Queues', 'Where messages wait for consumers.', button('Add queue', add, 'primary'));
  page.add(listCard(page, 'All queues', page.scoped('queues'), {
    filter: true,
    empty: 'No queues.',
    columns: [
      { title: 'Name', sort: 'name', show: (/** @type {Queue} */ queue) => queueLink(queue.vhost, queue.name) },
      textColumn('Vhost', 'vhost'),
      textColumn('Type', 'type'),
      { title: 'Features', show: features },
      ...(page.account.clustered ? [nodeColumn] : []),
      countColumn('Consumers', 'consumers'),
      ...trafficColumns,
    ],
  }));
}

/** @param {Page} page @param {string} vhost @param {string} name */
export function queueDetail(page, vhost, name) {
  const path = pathOf('queues', vhost, name);
  const [figures, charts, details, replicas] = [tiles(), trafficCharts(), facts(), replicaCard()];
  const consumers = table({
    empty: 'No consumers.',
    columns: [
      { title: 'Channel', show: (/** @type {Consumer} */ { channel_details: channel }) => link(channel.name, 'connections', channel.connection_name) },
      textColumn('Tag', 'consumer_tag'),
      { title: 'State', show: (consumer) => state(consumer.active ? 'active' : 'waiting') },
      { title: 'Acks', show: (consumer) => (consumer.ack_required ? 'manual' : 'automatic') },
      countColumn('Prefetch', 'prefetch_count'),
    ],
  });
  page.intervalMs = 1000;
  page.title(name, `Queue in ${vhost}`,
    button('Publish', () => askToPublish(page, vhost, '', name)),
    button('Redrive', () => askToRedrive(page, vhost, name)),
    button('Purge', () => page.confirm('Purge queue', `Every ready message in "${name}" will be lost.`, `${path}/contents`), 'danger'),
    button('Delete', () => page.confirm('Delete queue', `"${name}" and its messages will be lost.`, path,
      () => location.assign(hashOf('queues'))), 'danger'));
  page.add(figures.element, charts.element, browseCard(page, vhost, name),
    sideBySide(card('Details', [], details.element), incomingBindings(page, vhost, 'queue', name)),
    replicas.element, card('Consumers', [], consumers.element));
  page.poll(async () => {
    /** @type {Queue & {consumer_details?: Consumer[]}} */
    const queue = await page.get(path);
    figures.show({ ...trafficFigures(queue), Consumers: count(queue.consumers) });
    charts.add(queue);
    details.show({
      State: state(queue.state),
      Type: queue.type,
      Features: features({ ...queue, arguments: {} }),
      Arguments: fieldChips(queue.arguments),
      'Operator policy': queue.operator_policy,
      'From policies': fieldChips(queue.effective_policy_definition),
      Node: page.account.clustered && queue.node,
      Shard: queue.shard,
    });
    replicas.show(queue.replicas);
    consumers.show((queue.consumer_details ?? []).slice(0, consumersShown));
  });
}

/** @param {Page} page @param {string} vhost @param {string} name */
function askToRedrive(page, vhost, name) {
  page.ask('Redrive dead letters', {
    action: 'Redrive',
    fields: [{
      name: 'count', label: 'How many', type: 'number',
      hint: 'Each goes back to the queue that it died in. Leave this empty for all.',
    }],
    run: async (limit) => {
      const { redriven, skipped } = await call('POST', pathOf('leveret', 'redrive', vhost, name), limit);
      return `Redriven: ${count(redriven)}. Skipped: ${count(skipped)}.`;
    },
  });
}
