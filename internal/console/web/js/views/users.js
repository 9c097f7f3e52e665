import { call, keepLogin, pathOf } from '../api.js';
import { html } from '../dom.js';
import { listCard, textColumn } from '../table.js';
import { button, chips, code } from '../widgets.js';

/** @import { Page } from '../page.js' */
/** @import { Permission, User } from '../types.js' */

const rights = /** @type {const} */ ([['configure', 'Configure'], ['write', 'Write'], ['read', 'Read']]);

/** @param {Page} page */
export function users(page) {
  page.title('Users', 'Who may log in, and what they may do in each vhost.', button('Add user', () => askForUser(page), 'primary'));
  page.add(
    listCard(page, 'All users', 'users', {
      filter: true,
      empty: 'No users.',
      actions: {
        Edit: (/** @type {User} */ user) => askForUser(page, user),
        Delete: ({ name }) => page.confirm('Delete user', `"${name}" will be removed, and their connections closed.`, pathOf('users', name)),
      },
      columns: [
        { title: 'Name', sort: 'name', show: (user) => html('strong', {}, user.name) },
        { title: 'Tags', show: (user) => chips(user.tags) },
      ],
    }),
    listCard(page, 'Permissions', 'permissions', {
      empty: 'No permissions.',
      tools: [button('Grant', () => askForPermission(page))],
      actions: {
        Edit: (/** @type {Permission} */ permission) => askForPermission(page, permission),
        Revoke: ({ user, vhost }) => page.confirm('Revoke permissions', `"${user}" will be shut out of "${vhost}".`, pathOf('permissions', vhost, user)),
      },
      columns: [
        textColumn('User', 'user'),
        textColumn('Vhost', 'vhost'),
        ...rights.map(([right, title]) => ({ title, show: (/** @type {Permission} */ permission) => code(permission[right]) })),
      ],
    }));
}

/** @param {Page} page @param {User} [user] */
function askForUser(page, user) {
  page.ask(user ? 'Edit user' : 'Add user', {
    action: 'Save',
    fields: [
      { name: 'name', label: 'Name', value: user?.name, fixed: !!user, required: true },
      { name: 'password', label: 'Password', type: 'password', required: !user, hint: user && 'Leave this empty to keep it.' },
      {
        name: 'tags', label: 'Tags', value: user?.tags.join(', '),
        hint: 'Any of management, policymaker, monitoring and administrator, with commas. AMQP clients need none.',
      },
    ],
    run: async ({ name, password, tags }) => {
      const path = pathOf('users', name);
      if (!user) await page.requireNew(path);
      await call('PUT', path, { ...(password ? { password } : await page.get(`${path}?columns=password_hash,hashing_algorithm`)), tags });
      if (password && name === page.account.name) keepLogin(name, password);
    },
  });
}

/** @param {Page} page @param {Permission} [permission] */
function askForPermission(page, permission) {
  page.ask('Set permissions', {
    action: 'Save',
    fields: [
      { name: 'user', label: 'User', value: permission?.user, fixed: !!permission, required: true, half: true },
      page.vhostField(permission?.vhost),
      ...rights.map(([name, label]) => ({ name, label: `${label}: a pattern of names`, value: permission?.[name] ?? '.*' })),
    ],
    run: ({ vhost, user, ...patterns }) => call('PUT', pathOf('permissions', vhost, user), patterns),
  });
}
