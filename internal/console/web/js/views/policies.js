import { call, pathOf } from '../api.js';
import { html } from '../dom.js';
import { countColumn, listCard, textColumn } from '../table.js';
import { button, code, fieldChips } from '../widgets.js';

/** @import { Page } from '../page.js' */
/** @import { Policy } from '../types.js' */

const queueTargets = ['queues', 'classic_queues', 'quorum_queues'];
const ordinary = { title: 'User policies', noun: 'policy', list: 'policies', targets: ['all', 'exchanges', ...queueTargets] };
const operator = { title: 'Operator policies', noun: 'operator policy', list: 'operator-policies', targets: queueTargets };

/** @param {Page} page */
export function policies(page) {
  page.title('Policies', 'Settings for every queue or exchange whose name matches a pattern.');
  page.add(policyCard(page, ordinary));
  if (page.may.administer) page.add(policyCard(page, operator));
}

/** @param {Page} page @param {typeof ordinary} kind */
function policyCard(page, { title, noun, list, targets }) {
  /** @param {Policy} [policy] */
  const edit = (policy) => page.ask(`${policy ? 'Edit' : 'Add'} ${noun}`, {
    action: 'Save',
    fields: [
      { name: 'name', label: 'Name', value: policy?.name, fixed: !!policy, required: true, half: true },
      page.vhostField(policy?.vhost),
      { name: 'pattern', label: 'Pattern', value: policy?.pattern, hint: 'A regular expression, such as ^orders\\.' },
      { name: 'apply-to', label: 'Applies to', options: targets, value: policy?.['apply-to'], half: true },
      { name: 'priority', label: 'Priority', type: 'number', value: policy?.priority ?? 0, half: true },
      { name: 'definition', label: 'Definition', type: 'json', value: policy?.definition, hint: 'Such as {"max-length": 100000}' },
    ],
    run: async ({ vhost, name, ...settings }) => {
      if (!policy) await page.requireNew(pathOf(list, vhost, name));
      await call('PUT', pathOf(list, vhost, name), settings);
    },
  });
  return listCard(page, title, page.scoped(list), {
    empty: `No ${title.toLowerCase()}.`,
    tools: [button(`Add ${noun}`, () => edit())],
    actions: {
      Edit: (/** @type {Policy} */ policy) => edit(policy),
      Delete: ({ vhost, name }) => page.confirm(`Delete ${noun}`, `"${name}" will stop applying at once.`, pathOf(list, vhost, name)),
    },
    columns: [
      { title: 'Name', sort: 'name', show: (policy) => html('strong', {}, policy.name) },
      textColumn('Vhost', 'vhost'),
      { title: 'Pattern', show: (policy) => code(policy.pattern) },
      textColumn('Applies to', 'apply-to'),
      { title: 'Definition', show: (policy) => fieldChips(policy.definition) },
      countColumn('Priority', 'priority'),
    ],
  });
}
