import { pathOf } from '../api.js';
import { fill, html } from '../dom.js';
import { openDialog } from '../form.js';
import { bytes, dateTime, reasonOf } from '../format.js';
import { countColumn, pager, table } from '../table.js';
import { button, card, code, exchangeLink, facts, muted } from '../widgets.js';

/** @import { Page } from '../page.js' */
/** @import { Message } from '../types.js' */

const pageSize = 20;
const previewLength = 160;
const fetchedBytes = 50_000;

/**
 * Reads only when asked, since a deep page comes from disk.
 * @param {Page} page @param {string} vhost @param {string} queue
 */
export function browseCard(page, vhost, queue) {
  let offset = 0;
  const position = html('input', {
    type: 'number', class: 'offset', min: 0, placeholder: 'From position', 'aria-label': 'From position',
  });
  const note = html('p', { class: 'empty' }, 'Browsing shows ready messages at any depth. It does not take, reorder or mark them.');
  const messages = table({
    empty: 'No ready messages at this position.',
    actions: { Open: (/** @type {Message} */ message) => showMessage(message) },
    columns: [
      countColumn('Position', 'position'),
      { title: 'Published', show: (message) => dateTime(message.published_at) },
      { title: 'Exchange', show: (message) => exchangeLink(vhost, message.exchange) },
      { title: 'Routing key', show: (message) => code(message.routing_key) },
      { title: 'Body', show: preview },
      countColumn('Size', 'payload_bytes', bytes),
    ],
  });
  const pages = pager((step) => load(Math.max(0, offset + step * pageSize)));
  const results = html('div', { hidden: true }, messages.element, pages.element);

  /** @param {number} from */
  async function load(from) {
    offset = from;
    try {
      const answer = await page.get(`${pathOf('leveret', 'browse', vhost, queue)}?offset=${from}&count=${pageSize}&truncate=${fetchedBytes}`);
      if (from !== offset) return;
      messages.show(answer.messages);
      pages.show(from, answer.messages.length, answer.messages_ready);
      [note.hidden, results.hidden] = [true, false];
    } catch (error) {
      fill(note, html('span', { class: 'bad', role: 'alert' }, reasonOf(error)));
      [note.hidden, results.hidden] = [false, true];
    }
  }
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    load(Number(position.value));
  }
  return card('Messages', [html('form', { class: 'buttons', onsubmit }, position, html('button', {}, 'Browse'))], note, results);
}

/** @param {Message} message */
function preview({ payload, payload_encoding: encoding }) {
  if (encoding !== 'string') return muted('binary');
  return code(payload.length > previewLength ? `${payload.slice(0, previewLength)}…` : payload);
}

/** @param {Message} message */
function showMessage(message) {
  const details = facts();
  details.show({
    'Routing key': code(message.routing_key),
    Redelivered: message.redelivered ? 'yes' : 'no',
    Size: bytes(message.payload_bytes) + (message.payload_bytes > fetchedBytes ? `, of which ${bytes(fetchedBytes)} are shown` : ''),
    Properties: html('pre', { tabindex: 0 }, JSON.stringify(message.properties, null, 2)),
    [message.payload_encoding === 'string' ? 'Body' : 'Body, as base64']: html('pre', { tabindex: 0 }, message.payload),
  });
  openDialog(`Message ${message.position}`, (close) =>
    html('form', {}, details.element, html('div', { class: 'buttons' }, button('Close', close))));
}
