import { call, pathOf } from '../api.js';

/** @import { Field } from '../form.js' */
/** @import { Page } from '../page.js' */

/**
 * @param {Page} page @param {'queue' | 'exchange'} kind @param {Field[]} fields the kind's own
 * @param {string} hint for the arguments
 * @param {(values: Record<string, any>) => unknown} [bodyOf]
 */
export function askToDeclare(page, kind, fields, hint, bodyOf = (values) => values) {
  page.ask(`Add ${kind}`, {
    action: 'Add',
    fields: [
      { name: 'name', label: 'Name', required: true },
      page.vhostField(),
      ...fields,
      { name: 'durable', label: 'Durable', type: 'checkbox', value: true, half: true },
      { name: 'auto_delete', label: 'Delete when no longer used', type: 'checkbox', half: true },
      { name: 'arguments', label: 'Arguments', type: 'json', hint },
    ],
    run: ({ vhost, name, ...values }) => call('PUT', pathOf(`${kind}s`, vhost, name), bodyOf(values)),
  });
}
