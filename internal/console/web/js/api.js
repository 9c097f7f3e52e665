// The login is kept for this tab only, and is sent by script: no cookie or remembered
// password exists for another site's page to ride on.
const loginKey = 'leveret.login';

export class Refusal extends Error {
  /** @param {number} status @param {string} reason */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

/** @param {string} user @param {string} password */
export function keepLogin(user, password) {
  const utf8 = new TextEncoder().encode(`${user}:${password}`);
  sessionStorage.setItem(loginKey, btoa(String.fromCharCode(...utf8)));
}

export const hasLogin = () => sessionStorage.getItem(loginKey) !== null;
export const forgetLogin = () => sessionStorage.clear();

/** @param {string[]} names */
export const pathOf = (...names) => names.map(encodeURIComponent).join('/');

/** The API's name for an exchange. @param {string} name */
export const exchangeName = (name) => name || 'amq.default';

/**
 * @param {string} method @param {string} path under /api
 * @param {unknown} [body] @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function call(method, path, body, signal) {
  // A browser resolves these away even when escaped, and the request would hit something else.
  if (path.split('?')[0].split('/').some((name) => name === '.' || name === '..')) {
    throw new Error('A browser cannot address the name "." or "..". Use leveret ctl.');
  }
  const response = await fetch(`api/${path}`, {
    method,
    signal,
    body: body === undefined ? undefined : JSON.stringify(body),
    headers: {
      Authorization: `Basic ${sessionStorage.getItem(loginKey)}`,
      'Content-Type': 'application/json',
      'X-Requested-With': 'XMLHttpRequest',
    },
  }).catch(() => {
    throw new Error('The broker does not answer.');
  });
  if (!response.ok) {
    const answer = await response.json().catch(() => ({}));
    throw new Refusal(response.status, answer.reason ?? `HTTP ${response.status}`);
  }
  const text = await response.text();
  return text ? JSON.parse(text) : undefined;
}
