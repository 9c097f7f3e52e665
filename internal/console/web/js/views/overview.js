import { Chart } from '../chart.js';
import { fill, html } from '../dom.js';
import { bytes, count, milliseconds } from '../format.js';
import { countColumn, rateColumn, table, textColumn } from '../table.js';
import { card, facts, meter, sideBySide, tiles } from '../widgets.js';
import { trafficCharts, trafficFigures } from './traffic.js';

/** @import { Page } from '../page.js' */
/** @import { BrokerNode, Overview, Percentiles, Shard } from '../types.js' */

// The broker keeps no history, so the charts outlive a visit to another page.
const traffic = trafficCharts();
const latencies = {
  time_in_queue: new Chart('Time in queue', ['Median', 'p99', 'Max'], milliseconds),
  sync_time: new Chart('Disk sync time', ['Median', 'p99', 'Max'], milliseconds),
};

/** @param {Page} page */
export function overview(page) {
  const figures = tiles();
  const alarms = html('p', { class: 'problem', role: 'alert' });
  page.intervalMs = 1000;
  page.title('Overview', '');
  page.add(alarms, figures.element, traffic.element);
  page.poll(async () => {
    /** @type {Overview} */
    const broker = await page.get('overview');
    const totals = { ...broker.queue_totals, message_stats: broker.message_stats };
    fill(page.subtitle, `${broker.cluster_name} · ${page.may.monitor ? 'all vhosts' : 'your vhosts'}`);
    figures.show({
      ...trafficFigures(totals),
      Queues: count(broker.object_totals.queues),
      Connections: count(broker.object_totals.connections),
    });
    traffic.add(totals);
  });
  if (page.may.monitor) page.add(latencyCharts(page), sideBySide(shardCard(page), nodeCard(page, alarms)));
}

/** @param {Page} page */
function latencyCharts(page) {
  page.poll(async () => {
    /** @type {Record<string, Percentiles>} */
    const answer = await page.get('leveret/latency');
    for (const [name, chart] of Object.entries(latencies)) chart.add(answer[name].p50_ms, answer[name].p99_ms, answer[name].max_ms);
  });
  return sideBySide(...Object.values(latencies).map((chart) => chart.element));
}

/** @param {Page} page */
function shardCard(page) {
  const shards = table({
    empty: 'No shard has answered.',
    columns: [
      textColumn('Shard', 'shard'),
      { title: 'Load', show: (/** @type {Shard} */ shard) => meter(shard.load, `${Math.round(100 * shard.load)}%`) },
      countColumn('Conns', 'connections'),
      countColumn('Queues', 'queues'),
      rateColumn('In', 'publish'),
      rateColumn('Out', 'deliver_get'),
    ],
  });
  page.poll(async () => shards.show(await page.get('leveret/shards')));
  return card('Shards', [], shards.element);
}

/** @param {Page} page @param {HTMLElement} alarms */
function nodeCard(page, alarms) {
  const resources = facts();
  let name = ''; // of the node that serves this page
  page.poll(async () => {
    /** @type {BrokerNode[]} */
    const nodes = await page.get('nodes');
    name ||= (await page.get('overview?columns=node')).node;
    const node = nodes.find((node) => node.name === name) ?? nodes[0];
    const scarce = [nodes.some((node) => node.mem_alarm) && 'memory', nodes.some((node) => node.disk_free_alarm) && 'disk space'].filter(Boolean).join(' and ');
    fill(alarms, scarce && `Publishers are blocked: ${page.account.clustered ? 'a node' : 'the broker'} is short of ${scarce}.`);
    resources.show({
      Name: page.account.clustered && name,
      Memory: meter(node.mem_used / node.mem_limit, `${bytes(node.mem_used)} of ${bytes(node.mem_limit)}`),
      'Open files': meter(node.fd_used / node.fd_total, `${count(node.fd_used)} of ${count(node.fd_total)}`),
      'Free disk': `${bytes(node.disk_free)}; the alarm is at ${bytes(node.disk_free_limit)}`,
      Uptime: milliseconds(node.uptime),
    });
  });
  return card('Node', [], resources.element);
}
