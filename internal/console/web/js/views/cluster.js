import { call, pathOf } from '../api.js';
import { fill, html } from '../dom.js';
import { bytes, count, milliseconds } from '../format.js';
import { countColumn, table, textColumn } from '../table.js';
import { button, card, chips, meter, state, tiles } from '../widgets.js';

/** @import { Page } from '../page.js' */
/** @import { BrokerNode, Replica } from '../types.js' */

/** @param {string} name */
const nodePath = (name) => pathOf('leveret', 'nodes', name);

/** @param {Page} page */
export function cluster(page) {
  const figures = tiles();
  const trouble = html('p', { class: 'problem', role: 'alert' });
  const nodes = table({
    empty: 'No nodes.',
    actions: page.may.administer ? actionsFor(page) : {},
    columns: [
      { title: 'Name', show: (/** @type {BrokerNode} */ node) => html('strong', {}, node.name) },
      { title: 'State', show: (node) => state(node.state) },
      textColumn('Address', 'address'),
      { title: 'Notes', show: (node) => chips([node.catalog_leader && 'leads the catalog', node.mem_alarm && 'memory alarm', node.disk_free_alarm && 'disk alarm']) },
      countColumn('Leaders', 'leaders'),
      countColumn('Replicas', 'replicas'),
      countColumn('Lag', 'lag'),
      { title: 'Memory', show: (node) => !!node.mem_limit && meter(node.mem_used / node.mem_limit, bytes(node.mem_used)) },
      countColumn('Uptime', 'uptime', milliseconds),
    ],
  });
  page.intervalMs = 1000;
  page.title('Cluster', 'Lag is the committed entries that a node’s worst replica lacks.',
    page.may.administer && button('Add node', () => askToAdd(page), 'primary'));
  page.add(trouble, figures.element, card('Nodes', [], nodes.element));
  page.poll(async () => {
    /** @type {BrokerNode[]} */
    const all = await page.get('nodes');
    const joined = all.filter((node) => node.state !== 'joining');
    const up = joined.filter((node) => node.running).length;
    fill(trouble, 2 * up <= joined.length && 'This node cannot reach a majority of the cluster, so it takes no publishes or changes.');
    figures.show({
      'Nodes up': `${up} of ${all.length}`,
      Leaders: count(all.reduce((sum, node) => sum + (node.leaders ?? 0), 0)),
      'Worst lag': count(Math.max(...all.map((node) => node.lag ?? 0))),
    });
    nodes.show(all);
  });
}

/** @param {Page} page */
function askToAdd(page) {
  page.ask('Add node', {
    action: 'Add',
    fields: [
      { name: 'name', label: 'Name', required: true, half: true, hint: 'As in its --node.' },
      { name: 'address', label: 'Address', required: true, half: true, hint: 'HOST:PORT, as in its --peers.' },
    ],
    run: ({ name, address }) => call('PUT', nodePath(name), { address }),
  });
}

/** @param {Page} page @returns {Record<string, (node: BrokerNode) => void>} */
function actionsFor(page) {
  return {
    Drain: ({ name }) => page.ask('Drain node', {
      action: 'Drain',
      warning: `"${name}" will close its connections and take no more. Its leaders and links move to other nodes.`,
      run: () => call('PUT', `${nodePath(name)}/drain`),
    }),
    Revive: ({ name }) => page.ask(`Revive ${name}`, { action: 'Revive', run: () => call('DELETE', `${nodePath(name)}/drain`) }),
    Remove: ({ name, running }) => page.ask('Remove node', {
      action: 'Remove',
      warning: running ? `"${name}" will move its replicas to other nodes, leave the cluster and exit.` : `"${name}" is down, and will be forgotten at once.`,
      fields: running ? [] : [{ name: 'force', type: 'checkbox', label: 'Delete the queues that have no other replica' }],
      run: async ({ force }) => {
        await call('DELETE', `${nodePath(name)}?force=${!!force}`);
        return running ? `${name} is leaving.` : undefined;
      },
    }),
  };
}

/** A queue's replicas. It is hidden while there are none, as on a single node. */
export function replicaCard() {
  const rows = table({
    empty: '',
    columns: [
      textColumn('Node', 'node'),
      textColumn('Role', 'role'),
      { title: 'State', show: (/** @type {Replica} */ replica) => state(replica.online ? 'running' : 'down') },
      countColumn('Lag', 'lag'),
    ],
  });
  const element = card('Replicas', [], rows.element);
  /** @param {Replica[]} [replicas] */
  function show(replicas = []) {
    element.hidden = replicas.length === 0;
    rows.show(replicas);
  }
  show();
  return { element, show };
}
