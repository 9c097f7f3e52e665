import { Refusal, call, forgetLogin, pathOf } from './api.js';
import { fill, html } from './dom.js';
import { askFor } from './form.js';
import { reasonOf } from './format.js';

/** @import { Child } from './dom.js' */
/** @import { Field, Form } from './form.js' */

/**
 * @typedef {object} Account
 * @property {string} name
 * @property {{monitor: boolean, makePolicy: boolean, administer: boolean}} may
 * @property {boolean} clustered
 * @property {string[]} vhosts
 * @property {string} vhost the chosen one, or '' for all
 * @property {() => Promise<void>} loadVHosts
 */

const toastMs = 5000;
export const toast = html('p', { class: 'toast', role: 'status' });
let toastTimer = 0;

export function logOut() {
  forgetLogin();
  location.reload();
}

/** What a view draws on. It polls while it is open and its tab is visible. */
export class Page {
  intervalMs = 2000;
  /** @type {(() => Promise<unknown>)[]} */
  #tasks = [];
  #closed = new AbortController();
  #timer = 0;
  #busy = false;
  #askedAgain = false;
  #problem = html('p', { class: 'problem', role: 'alert' });
  #buttons = html('div', { class: 'buttons' });
  heading = html('h1', { tabindex: -1 });
  subtitle = html('p', { class: 'muted' });
  element = html('main', {}, html('header', {}, html('div', {}, this.heading, this.subtitle), this.#buttons), this.#problem);

  /** @param {Account} account */
  constructor(account) {
    this.account = account;
    this.may = account.may;
    document.addEventListener('visibilitychange', () => this.refresh(), { signal: this.#closed.signal });
  }

  /** @param {string} title @param {string} subtitle @param {Child[]} buttons */
  title(title, subtitle, ...buttons) {
    fill(this.heading, title);
    fill(this.subtitle, subtitle);
    fill(this.#buttons, ...buttons);
    document.title = `${this.heading.textContent} · Leveret`;
  }

  /** @param {Node[]} parts */
  add(...parts) {
    this.element.append(...parts);
  }

  /** @param {string} path */
  get(path) {
    return call('GET', path, undefined, this.#closed.signal);
  }

  /** A list's path, narrowed to the chosen vhost. @param {string} path */
  scoped(path) {
    return this.account.vhost ? `${path}/${pathOf(this.account.vhost)}` : path;
  }

  /** @param {string} [vhost] fixes it @returns {Field} */
  vhostField(vhost) {
    const { vhosts, vhost: chosen } = this.account;
    return { name: 'vhost', label: 'Vhost', options: vhosts, value: vhost ?? chosen, fixed: !!vhost, required: true, half: true };
  }

  /** @param {() => Promise<unknown>} task */
  poll(task) {
    this.#tasks.push(task);
  }

  /** Rounds never overlap, so a slow broker is not asked more, and an old answer never replaces a newer. */
  async refresh() {
    clearTimeout(this.#timer);
    this.#askedAgain = this.#busy;
    if (this.#busy || document.hidden || this.#closed.signal.aborted) return;
    this.#busy = true;
    const results = await Promise.allSettled(this.#tasks.map((task) => task()));
    const failure = results.find((result) => result.status === 'rejected')?.reason;
    fill(this.#problem, failure && reasonOf(failure));
    if (failure instanceof Refusal && failure.status === 401) await this.#checkLogin();
    this.#busy = false;
    this.#timer = setTimeout(() => this.refresh(), this.#askedAgain ? 0 : this.intervalMs);
  }

  /** A 401 may mean only that this page is not for the user. */
  async #checkLogin() {
    await this.get('whoami').catch((error) => error instanceof Refusal && error.status === 401 && logOut());
  }

  /** Fails if the path exists, since a PUT would silently replace what is there. @param {string} path */
  async requireNew(path) {
    try {
      await this.get(path);
    } catch (error) {
      if (error instanceof Refusal && error.status === 404) return;
      throw error;
    }
    throw new Error('That name is taken.');
  }

  /** @param {string} text */
  say(text) {
    fill(toast, text);
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => fill(toast), toastMs);
  }

  /** Runs a form in a dialog, and reports the text that it returns. @param {string} title @param {Form} form */
  ask(title, form) {
    askFor(title, {
      ...form,
      run: async (values) => {
        const outcome = await form.run(values);
        this.say(typeof outcome === 'string' ? outcome : `${title}: done.`);
        this.refresh();
      },
    });
  }

  /**
   * Asks before it sends a DELETE.
   * @param {string} title whose first word labels the button
   * @param {string} warning @param {string} path @param {() => unknown} [after]
   */
  confirm(title, warning, path, after) {
    const run = async () => {
      await call('DELETE', path);
      await after?.();
    };
    this.ask(title, { warning, action: title.split(' ')[0], run });
  }

  close() {
    this.#closed.abort();
    for (const dialog of document.querySelectorAll('dialog')) dialog.close();
  }
}
