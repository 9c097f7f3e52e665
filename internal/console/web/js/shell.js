// The frame around every page, and the way from an address to a view.
import { call } from './api.js';
import { fill, html, svg } from './dom.js';
import { Page, logOut, toast } from './page.js';
import { sections } from './sections.js';
import { themeChoice } from './theme.js';
import { button, hashOf } from './widgets.js';

/** @import { Account } from './page.js' */
/** @import { User, VHost } from './types.js' */

const vhostKey = 'leveret.vhost';

export const brand = () => html('span', { class: 'brand' }, html('img', { src: 'logo.svg', alt: '' }), 'Leveret');

function namesInAddress() {
  try {
    return location.hash.split('/').slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

/** @param {KeyboardEvent} event */
function focusFilter(event) {
  const filter = document.querySelector('input[type=search]');
  const typing = event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
  if (event.key === '/' && !typing && filter instanceof HTMLElement) {
    event.preventDefault();
    filter.focus();
  }
}

/** @param {User} user */
export async function openShell({ name, tags }) {
  const administer = tags.includes('administrator');
  const vhostChoice = html('select', { 'aria-label': 'Vhost' });
  /** @type {Account} */
  const account = {
    name,
    may: { administer, monitor: administer || tags.includes('monitoring'), makePolicy: administer || tags.includes('policymaker') },
    clustered: false,
    vhosts: [],
    vhost: sessionStorage.getItem(vhostKey) ?? '',
    async loadVHosts() {
      /** @type {VHost[]} */
      const all = await call('GET', 'vhosts?columns=name&sort=name');
      account.vhosts = all.map((vhost) => vhost.name);
      if (!account.vhosts.includes(account.vhost)) account.vhost = '';
      fill(vhostChoice, ...['', ...account.vhosts].map((value) => html('option', { value }, value || 'All vhosts')));
      vhostChoice.value = account.vhost;
    },
  };
  await account.loadVHosts();
  account.clustered = (await call('GET', 'overview?columns=clustered')).clustered;

  const allowed = sections.filter((section) => section.allowed?.(account.may, account.clustered) ?? true);
  const links = allowed.map((section) => html('a', { href: hashOf(section.name.toLowerCase()) },
    svg('svg', { viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: section.icon })), section.name));
  let page = new Page(account);

  function navigate() {
    const [place, ...names] = namesInAddress();
    const section = allowed.find((section) => section.name.toLowerCase() === place) ?? allowed[0];
    links.forEach((link, i) => (link.ariaCurrent = allowed[i] === section ? 'page' : null));
    const next = new Page(account);
    page.close();
    page.element.replaceWith(next.element);
    page = next;
    if (section.detail && names.length > 0) section.detail(page, ...names);
    else section.view(page);
    page.refresh();
  }

  vhostChoice.addEventListener('change', () => {
    account.vhost = vhostChoice.value;
    sessionStorage.setItem(vhostKey, account.vhost);
    navigate();
  });
  window.addEventListener('hashchange', () => {
    navigate();
    page.heading.focus();
  });
  document.addEventListener('keydown', focusFilter);

  const footer = html('div', { class: 'account' }, themeChoice(), html('div', {}, html('strong', {}, name), button('Log out', logOut, 'quiet')));
  document.body.replaceChildren(
    button('Skip to content', () => page.heading.focus(), 'skip'),
    html('div', { class: 'shell' }, html('aside', {}, brand(), vhostChoice, html('nav', {}, ...links), footer), page.element),
    toast);
  navigate();
}
