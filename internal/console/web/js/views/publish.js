import { call, exchangeName, pathOf } from '../api.js';

const [transient, persistent] = [1, 2];

/** @param {import('../page.js').Page} page @param {string} vhost @param {string} exchange @param {string} key */
export function askToPublish(page, vhost, exchange, key) {
  page.ask('Publish a message', {
    action: 'Publish',
    fields: [
      { name: 'key', label: 'Routing key', value: key },
      { name: 'payload', label: 'Body', type: 'lines' },
      { name: 'headers', label: 'Headers', type: 'json', half: true },
      { name: 'properties', label: 'Properties', type: 'json', half: true, hint: 'Such as {"priority": 5}' },
      { name: 'durable', label: 'Persistent', type: 'checkbox', value: true },
    ],
    run: async ({ key, payload, headers, properties, durable }) => {
      const { routed } = await call('POST', pathOf('exchanges', vhost, exchangeName(exchange), 'publish'), {
        routing_key: key,
        payload,
        payload_encoding: 'string',
        properties: { delivery_mode: durable ? persistent : transient, headers, ...properties },
      });
      return routed ? 'Published.' : 'Published, but it reached no queue.';
    },
  });
}
