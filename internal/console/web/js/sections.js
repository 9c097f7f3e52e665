import { cluster } from './views/cluster.js';
import { channelList, connectionDetail, connectionList } from './views/connections.js';
import { exchangeDetail, exchangeList } from './views/exchanges.js';
import { links } from './views/links.js';
import { overview } from './views/overview.js';
import { policies } from './views/policies.js';
import { queueDetail, queueList } from './views/queues.js';
import { routing } from './views/routing.js';
import { users } from './views/users.js';
import { vhosts } from './views/vhosts.js';

/** @import { Account, Page } from './page.js' */

/**
 * @typedef {object} Section
 * @property {string} name
 * @property {string} icon a path on a 24 by 24 grid
 * @property {(page: Page) => void} view
 * @property {(page: Page, ...names: string[]) => void} [detail]
 * @property {(may: Account['may'], clustered: boolean) => boolean} [allowed]
 */

/** @type {Section[]} */
export const sections = [
  { name: 'Overview', icon: 'M2 13h4l3-8 5 15 3-7h5', view: overview },
  { name: 'Queues', icon: 'M3 6h18v12H3zM11 6v12M16 6v12', view: queueList, detail: queueDetail },
  { name: 'Exchanges', icon: 'M2 12h7l6-7h6M9 12l6 7h6M18 2l3 3-3 3M18 16l3 3-3 3', view: exchangeList, detail: exchangeDetail },
  { name: 'Routing', icon: 'M12 2v3M12 13v9M4 5h13l4 4-4 4H4z', view: routing, detail: routing },
  { name: 'Connections', icon: 'M9 2v5M15 2v5M6 7h12v4a6 6 0 0 1-12 0zM12 17v5', view: connectionList, detail: connectionDetail },
  { name: 'Channels', icon: 'M3 8h17l-4-4M21 16H4l4 4', view: channelList },
  { name: 'Links', icon: 'M9 7H7a5 5 0 0 0 0 10h2M15 7h2a5 5 0 0 1 0 10h-2M8 12h8', view: links, allowed: (may) => may.monitor || may.makePolicy },
  { name: 'Cluster', icon: 'M9 3h6v6H9zM2 15h6v6H2zM16 15h6v6h-6zM10 9l-4 6M14 9l4 6M8 18h8', view: cluster, allowed: (may, clustered) => may.monitor && clustered },
  { name: 'Policies', icon: 'M3 7h18M3 17h18M9 4v6M15 14v6', view: policies, allowed: (may) => may.makePolicy },
  { name: 'Vhosts', icon: 'M12 2l9 5v10l-9 5-9-5V7zM3 7l9 5 9-5M12 12v10', view: vhosts, allowed: (may) => may.administer },
  { name: 'Users', icon: 'M8 7a4 4 0 1 0 8 0 4 4 0 0 0-8 0M4 21a8 6 0 0 1 16 0', view: users, allowed: (may) => may.administer },
];
