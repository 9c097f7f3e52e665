import { pathOf } from '../api.js';
import { Chart } from '../chart.js';
import { bytes, bytesPerSecond, dateTime, plain } from '../format.js';
import { countColumn, listCard, rateColumn, textColumn } from '../table.js';
import { button, card, chips, facts, hashOf, link, sideBySide, state } from '../widgets.js';

/** @import { Page } from '../page.js' */
/** @import { Column } from '../table.js' */
/** @import { Channel, Connection } from '../types.js' */

/** @param {Page} page @param {string} list */
function inChosenVHost(page, list) {
  return page.account.vhost ? pathOf('vhosts', page.account.vhost, list) : list;
}

/** @param {Connection} connection @param {string[]} properties */
function toldBy(connection, ...properties) {
  return properties.map((name) => plain(connection.client_properties?.[name] ?? '')).join(' ').trim();
}

/** @param {string} title @param {'recv_oct_details' | 'send_oct_details'} member @returns {Column<Connection>} */
function throughputColumn(title, member) {
  return { title, sort: `${member}.rate`, number: true, show: (connection) => bytesPerSecond(connection[member]?.rate) };
}

/** @param {Page} page */
export function connectionList(page) {
  page.title('Connections', page.may.monitor ? 'The clients that are connected now.' : 'Your own connections.');
  page.add(listCard(page, 'All connections', inChosenVHost(page, 'connections'), {
    filter: true,
    empty: 'No connections.',
    columns: [
      { title: 'Name', sort: 'name', show: (/** @type {Connection} */ connection) => link(connection.name, 'connections', connection.name) },
      { title: 'Client', show: (connection) => toldBy(connection, 'connection_name') || toldBy(connection, 'product') },
      textColumn('User', 'user'),
      textColumn('Vhost', 'vhost'),
      { title: 'State', sort: 'state', show: (connection) => state(connection.state) },
      countColumn('Channels', 'channels'),
      throughputColumn('From client', 'recv_oct_details'),
      throughputColumn('To client', 'send_oct_details'),
    ],
  }));
}

/** @param {Page} page @param {string} name */
export function connectionDetail(page, name) {
  const path = pathOf('connections', name);
  const details = facts();
  const throughput = new Chart('Throughput', ['From client', 'To client'], bytesPerSecond);
  const close = () => page.confirm('Close connection', 'Its unacknowledged messages will return to their queues.', path,
    () => location.assign(hashOf('connections')));
  page.intervalMs = 1000;
  page.title(name, 'Connection');
  page.add(sideBySide(throughput.element, card('Details', [], details.element)), channelCard(page, 'Channels', `${path}/channels`, false));
  page.poll(async () => {
    /** @type {Connection} */
    const connection = await page.get(path);
    const mayClose = page.may.administer || connection.user === page.account.name;
    page.title(name, `Connection of ${connection.user} to ${connection.vhost}`, mayClose && button('Close', close, 'danger'));
    throughput.add(connection.recv_oct_details?.rate, connection.send_oct_details?.rate);
    details.show({
      State: state(connection.state),
      'Given name': toldBy(connection, 'connection_name'),
      Client: toldBy(connection, 'product', 'version', 'platform'),
      Since: dateTime(connection.connected_at),
      Security: chips([connection.ssl ? 'TLS' : 'no TLS', connection.auth_mechanism]),
      Heartbeat: connection.timeout ? `${connection.timeout} s` : 'off',
      'Largest frame': bytes(connection.frame_max),
    });
  });
}

/** @param {Page} page */
export function channelList(page) {
  page.title('Channels', 'What each connection publishes and consumes.');
  page.add(channelCard(page, 'All channels', inChosenVHost(page, 'channels'), true));
}

/** @param {Page} page @param {string} title @param {string} path @param {boolean} filter */
function channelCard(page, title, path, filter) {
  return listCard(page, title, path, {
    filter,
    empty: 'No channels.',
    columns: [
      { title: 'Name', sort: 'name', show: (/** @type {Channel} */ channel) => link(channel.name, 'connections', channel.connection_details.name) },
      textColumn('User', 'user'),
      { title: 'Mode', show: (channel) => chips([channel.confirm && 'confirm', channel.transactional && 'transactional']) },
      countColumn('Consumers', 'consumer_count'),
      countColumn('Prefetch', 'prefetch_count'),
      countColumn('Unacked', 'messages_unacknowledged'),
      countColumn('Unconfirmed', 'messages_unconfirmed'),
      rateColumn('Publish', 'publish'),
      rateColumn('Deliver', 'deliver_get'),
    ],
  });
}
