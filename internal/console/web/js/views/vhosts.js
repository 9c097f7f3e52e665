import { call, pathOf } from '../api.js';
import { html } from '../dom.js';
import { listCard, textColumn } from '../table.js';
import { button } from '../widgets.js';
import { trafficColumns } from './traffic.js';

/** @import { VHost } from '../types.js' */

/** @param {import('../page.js').Page} page */
export function vhosts(page) {
  const add = () => page.ask('Add vhost', {
    action: 'Add',
    fields: [
      { name: 'name', label: 'Name', required: true, half: true },
      { name: 'default_queue_type', label: 'Default queue type', options: ['classic', 'quorum'], half: true },
      { name: 'description', label: 'Description' },
    ],
    run: async ({ name, ...settings }) => {
      await page.requireNew(pathOf('vhosts', name));
      await call('PUT', pathOf('vhosts', name), settings);
      await page.account.loadVHosts();
    },
  });
  /** @param {VHost} vhost */
  const remove = ({ name }) => page.confirm('Delete vhost', `"${name}" will be lost, with all its queues and messages.`,
    pathOf('vhosts', name), page.account.loadVHosts);
  page.title('Vhosts', 'Each has its own queues, exchanges and permissions.', button('Add vhost', add, 'primary'));
  page.add(listCard(page, 'All vhosts', 'vhosts', {
    filter: true,
    empty: 'No vhosts.',
    actions: { Delete: remove },
    columns: [
      { title: 'Name', sort: 'name', show: (vhost) => html('strong', {}, vhost.name) },
      textColumn('Description', 'description'),
      textColumn('Default queue type', 'default_queue_type'),
      ...trafficColumns,
    ],
  }));
}
