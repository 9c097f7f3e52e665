// The figures that the broker, a vhost and a queue have in common.
import { Chart } from '../chart.js';
import { compact, count, perSecond, rateOf } from '../format.js';
import { countColumn, rateColumn } from '../table.js';
import { sideBySide } from '../widgets.js';

/** @import { Traffic } from '../types.js' */

export const trafficColumns = [
  countColumn('Ready', 'messages_ready'),
  countColumn('Unacked', 'messages_unacknowledged'),
  rateColumn('In', 'publish'),
  rateColumn('Out', 'deliver_get'),
];

/** @param {Traffic} traffic */
export function trafficFigures(traffic) {
  const known = traffic.messages_ready !== undefined; // a queue with no leader has no figures
  return {
    Published: perSecond(known ? rateOf(traffic, 'publish') : undefined),
    Delivered: perSecond(known ? rateOf(traffic, 'deliver_get') : undefined),
    Ready: count(traffic.messages_ready),
    Unacknowledged: count(traffic.messages_unacknowledged),
  };
}

export function trafficCharts() {
  const rates = new Chart('Message rates', ['Publish', 'Deliver', 'Ack'], perSecond);
  const depth = new Chart('Queued messages', ['Ready', 'Unacked'], compact);
  /** @param {Traffic} traffic */
  function add(traffic) {
    rates.add(rateOf(traffic, 'publish'), rateOf(traffic, 'deliver_get'), rateOf(traffic, 'ack'));
    depth.add(traffic.messages_ready, traffic.messages_unacknowledged);
  }
  return { element: sideBySide(rates.element, depth.element), add };
}
