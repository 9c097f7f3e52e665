import { call, pathOf } from '../api.js';
import { html } from '../dom.js';
import { perSecond } from '../format.js';
import { countColumn, table, textColumn } from '../table.js';
import { button, card, chips, code, exchangeLink, fieldChips, queueLink, state } from '../widgets.js';

/** @import { Field } from '../form.js' */
/** @import { Page } from '../page.js' */
/** @import { Column } from '../table.js' */
/** @import { FederationLink, Fields, LinkHealth, Named, Parameter, Shovel } from '../types.js' */

/** @type {Column<Named>[]} */
const nameColumns = [{ title: 'Name', show: (item) => html('strong', {}, item.name) }, textColumn('Vhost', 'vhost')];
/** @type {Column<LinkHealth>[]} */
const healthColumns = [
  countColumn('Rate', 'rate', perSecond),
  { title: 'Last error', show: (link) => html('span', { class: 'bad' }, link.last_error) },
];

/** @param {Page} page */
export function links(page) {
  page.title('Links', 'Shovels and federation move messages between brokers.');
  page.add(shovelCard(page));
  if (page.may.monitor) page.add(federationCard(page));
  if (page.may.makePolicy) page.add(upstreamCard(page));
}

/** Leaves out the login and the query, where passwords are. @param {unknown} uris */
function addressOf(uris) {
  return [uris].flat().map((uri) => String(uri ?? '').replace(/\/\/.*@/s, '//').replace(/\?.*/s, '')).join(', ');
}

/** @param {Page} page @param {string} component @param {string} noun @param {Field[]} fields */
function defineButton(page, component, noun, fields) {
  return button(`Add ${noun}`, () => page.ask(`Add ${noun}`, {
    action: 'Add',
    fields: [
      { name: 'name', label: 'Name', required: true, half: true },
      page.vhostField(),
      ...fields,
      { name: 'ack-mode', label: 'Acknowledge', options: ['on-confirm', 'on-publish', 'no-ack'] },
      { name: 'more', label: 'Other settings', type: 'json', hint: 'Such as {"reconnect-delay": 5}' },
    ],
    run: async ({ vhost, name, more, ...settings }) => {
      const path = pathOf('parameters', component, vhost, name);
      const given = Object.entries(settings).filter(([, value]) => value !== '');
      await page.requireNew(path);
      await call('PUT', path, { value: { ...Object.fromEntries(given), ...more } });
    },
  }));
}

/** @param {Page} page @param {string} component @param {string} noun @returns {(item: Named) => void} */
function removal(page, component, noun) {
  return ({ vhost, name }) => page.confirm(`Delete ${noun}`, `"${name}" will stop moving messages.`, pathOf('parameters', component, vhost, name));
}

/** @param {'src' | 'dest'} end @param {string} label @returns {Field[]} */
function endFields(end, label) {
  return [
    { name: `${end}-uri`, label: `${label} URI`, value: 'amqp://', required: true, hint: "amqp:// is this broker's vhost /, and amqp:///NAME another." },
    { name: `${end}-queue`, label: `${label} queue`, half: true },
    { name: `${end}-exchange`, label: 'or exchange', half: true },
  ];
}

/** @param {'src' | 'dest'} end @param {string} title @returns {Column<Shovel>} */
function endColumn(end, title) {
  /** @param {Shovel} shovel @param {string} part */
  const setting = (shovel, part) => shovel.value?.[`${end}-${part}`] ?? shovel[`${end}_${part}`];
  return {
    title,
    show: (shovel) => html('span', {}, html('code', {}, addressOf(setting(shovel, 'uri'))), ' ',
      chips(['queue', 'exchange'].map((part) => !!setting(shovel, part) && `${part}: ${setting(shovel, part)}`))),
  };
}

/** Policymakers see definitions and monitors see status; one row holds both. @param {Page} page */
function shovelCard(page) {
  /** @param {Named} shovel */
  const restart = ({ vhost, name }) =>
    page.confirm('Restart shovel', `"${name}" will drop its connections and start again.`, pathOf('shovels', 'vhost', vhost, name, 'restart'));
  const shovels = table({
    empty: 'No shovels.',
    actions: page.may.makePolicy ? { Restart: restart, Delete: removal(page, 'shovel', 'shovel') } : {},
    columns: [
      ...nameColumns,
      endColumn('src', 'From'),
      endColumn('dest', 'To'),
      ...(page.may.monitor ? [{ title: 'State', show: (/** @type {Shovel} */ shovel) => state(shovel.state) }, ...healthColumns] : []),
    ],
  });
  page.poll(async () => {
    /** @type {Shovel[][]} */
    const lists = await Promise.all([
      page.may.makePolicy ? page.get(page.scoped('parameters/shovel')) : [],
      page.may.monitor ? page.get(page.scoped('shovels')) : [],
    ]);
    const byName = /** @type {Map<string, Shovel>} */ (new Map());
    for (const part of lists.flat()) {
      const key = pathOf(part.vhost, part.name);
      byName.set(key, { ...byName.get(key), ...part });
    }
    shovels.show([...byName.values()]);
  });
  const fields = [...endFields('src', 'Source'), ...endFields('dest', 'Destination')];
  return card('Shovels', [page.may.makePolicy && defineButton(page, 'shovel', 'shovel', fields)], shovels.element);
}

/** @param {Page} page */
function federationCard(page) {
  const running = table({
    empty: 'No federation links. A policy with federation-upstream or federation-upstream-set starts them.',
    columns: [
      textColumn('Upstream', 'upstream'),
      textColumn('Vhost', 'vhost'),
      textColumn('Type', 'type'),
      {
        title: 'Feeds',
        show: (/** @type {FederationLink} */ { vhost, queue, exchange }) => (queue ? queueLink(vhost, queue) : exchangeLink(vhost, exchange ?? '')),
      },
      { title: 'State', show: (/** @type {FederationLink} */ link) => state(link.status) },
      ...healthColumns,
    ],
  });
  page.poll(async () => running.show(await page.get(page.scoped('federation-links'))));
  return card('Federation links', [], running.element);
}

/** @param {Fields} settings */
const withoutURI = (settings) => Object.fromEntries(Object.entries(settings).filter(([name]) => name !== 'uri'));

/** @param {Page} page */
function upstreamCard(page) {
  const component = 'federation-upstream';
  const upstreams = table({
    empty: 'No upstreams.',
    actions: { Delete: removal(page, component, 'upstream') },
    columns: [
      ...nameColumns,
      { title: 'Address', show: (/** @type {Parameter} */ upstream) => code(addressOf(upstream.value.uri)) },
      { title: 'Settings', show: (/** @type {Parameter} */ upstream) => fieldChips(withoutURI(upstream.value)) },
    ],
  });
  page.poll(async () => upstreams.show(await page.get(page.scoped(`parameters/${component}`))));
  const fields = [{ name: 'uri', label: 'URI', required: true, hint: 'Such as amqps://user:password@host/vhost' }];
  return card('Federation upstreams', [defineButton(page, component, 'upstream', fields)], upstreams.element);
}
