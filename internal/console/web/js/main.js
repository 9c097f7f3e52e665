import { Refusal, call, forgetLogin, hasLogin, keepLogin } from './api.js';
import { html } from './dom.js';
import { formOf } from './form.js';
import { brand, openShell } from './shell.js';
import { applyTheme } from './theme.js';

async function enter() {
  try {
    await openShell(await call('GET', 'whoami'));
  } catch (error) {
    forgetLogin();
    if (!(error instanceof Refusal && error.status === 401)) throw error;
    throw new Error(`The broker refused this login: ${error.message}`);
  }
}

function showLogin() {
  const form = formOf({
    action: 'Log in',
    fields: [{ name: 'username', label: 'User', required: true }, { name: 'password', label: 'Password', type: 'password' }],
    run: ({ username, password }) => {
      keepLogin(username, password);
      return enter();
    },
  });
  document.body.replaceChildren(html('main', { class: 'card login' }, html('h1', {}, brand()), form));
  form.querySelector('input')?.focus();
}

applyTheme();
if (hasLogin()) enter().catch(showLogin);
else showLogin();
