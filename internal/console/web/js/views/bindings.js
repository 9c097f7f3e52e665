import { call, pathOf } from '../api.js';
import { html } from '../dom.js';
import { listCard } from '../table.js';
import { button, chips, code, exchangeLink, fieldChips, queueLink } from '../widgets.js';

/** @import { Field } from '../form.js' */
/** @import { Page } from '../page.js' */
/** @import { Column } from '../table.js' */
/** @import { Binding } from '../types.js' */

/** @param {Binding} binding */
export function destinationOf({ vhost, destination, destination_type: type }) {
  return html('span', {}, (type === 'queue' ? queueLink : exchangeLink)(vhost, destination), ' ', chips([type]));
}

/** @param {Record<string, any>} binding */
function bindingPath({ vhost, source, destination_type: type, destination }) {
  return pathOf('bindings', vhost, 'e', source, type[0], destination);
}

/**
 * @param {Page} page @param {string} title @param {string} path
 * @param {Column<Binding>} otherEnd @param {Partial<Binding>} thisEnd @param {Field[]} fields for the other end
 */
function bindingCard(page, title, path, otherEnd, thisEnd, fields) {
  const bind = () => page.ask('Add binding', {
    action: 'Bind',
    fields: [...fields, { name: 'routing_key', label: 'Routing key' }, { name: 'arguments', label: 'Arguments', type: 'json' }],
    run: (values) => call('POST', bindingPath({ ...values, ...thisEnd }), { routing_key: values.routing_key, arguments: values.arguments }),
  });
  /** @param {Binding} binding */
  function unbind(binding) {
    if (binding.source === '') page.say('Every queue stays bound to the default exchange.');
    else {
      page.confirm('Unbind', `"${binding.source}" will stop routing "${binding.routing_key}" to "${binding.destination}".`,
        `${bindingPath(binding)}/${pathOf(binding.properties_key)}`);
    }
  }
  return listCard(page, title, path, {
    empty: 'No bindings.',
    tools: [button('Bind', bind)],
    actions: { Unbind: unbind },
    columns: [
      otherEnd,
      { title: 'Routing key', sort: 'routing_key', show: (binding) => code(binding.routing_key) },
      { title: 'Arguments', show: (binding) => fieldChips(binding.arguments) },
    ],
  });
}

/** @param {Page} page @param {string} vhost @param {'queue' | 'exchange'} type @param {string} name */
export function incomingBindings(page, vhost, type, name) {
  const path = pathOf(`${type}s`, vhost, name, 'bindings') + (type === 'exchange' ? '/destination' : '');
  return bindingCard(page, 'Bindings in', path,
    { title: 'From', sort: 'source', show: (binding) => exchangeLink(vhost, binding.source) },
    { vhost, destination: name, destination_type: type },
    [{ name: 'source', label: 'From exchange', required: true }]);
}

/** @param {Page} page @param {string} vhost @param {string} source */
export function outgoingBindings(page, vhost, source) {
  return bindingCard(page, 'Bindings out', pathOf('exchanges', vhost, source, 'bindings', 'source'),
    { title: 'To', sort: 'destination', show: destinationOf },
    { vhost, source },
    [
      { name: 'destination', label: 'To', required: true, half: true },
      { name: 'destination_type', label: 'Which is', options: ['queue', 'exchange'], half: true },
    ]);
}
