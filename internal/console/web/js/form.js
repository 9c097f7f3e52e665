import { fill, html } from './dom.js';
import { reasonOf } from './format.js';
import { button } from './widgets.js';

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {'text' | 'password' | 'number' | 'checkbox' | 'lines' | 'json'} [type]
 * @property {string[]} [options] makes it a choice
 * @property {unknown} [value]
 * @property {string} [hint]
 * @property {boolean} [required]
 * @property {boolean} [fixed]
 * @property {boolean} [half] shares a row with another
 */
/**
 * @typedef {object} Form
 * @property {Field[]} [fields]
 * @property {string} [warning] marks the form as one that destroys something
 * @property {string} action the submit button's label
 * @property {(values: Record<string, any>) => Promise<unknown>} run
 */

/** @param {Field} field */
function controlOf({ name, type = 'text', options, value, required, fixed }) {
  if (options && !fixed) {
    return html('select', { name, required }, ...options.map((option) => html('option', { value: option, selected: option === value }, option)));
  }
  if (type === 'lines' || type === 'json') {
    const area = html('textarea', { name, rows: 3, spellcheck: 'false', placeholder: type === 'json' && '{}' });
    area.value = value === undefined ? '' : JSON.stringify(value, null, 2);
    return area;
  }
  if (type === 'checkbox') return html('input', { name, type, checked: value === true });
  return html('input', { name, type, required, readonly: fixed, value: String(value ?? ''), spellcheck: 'false', autocapitalize: 'off' });
}

/** @param {Field} field @param {ReturnType<typeof controlOf>} control */
function valueOf({ type, label }, control) {
  if (type === 'checkbox') return control.matches(':checked');
  if (type === 'number') return control.value === '' ? undefined : Number(control.value);
  if (type !== 'json') return control.value;
  try {
    const value = JSON.parse(control.value.trim() || '{}');
    if (value === null || typeof value !== 'object' || Array.isArray(value)) throw new Error('it needs braces');
    return value;
  } catch (error) {
    throw new Error(`${label} must be a JSON object: ${reasonOf(error)}`);
  }
}

/** @param {Field} field @param {HTMLElement} control */
function labelled({ label, type, hint, half }, control) {
  const parts = [html('span', {}, label), control];
  if (type === 'checkbox') parts.reverse();
  return html('label', { class: `field ${type ?? ''} ${half ? 'half' : ''}` }, ...parts, hint && html('small', {}, hint));
}

/** A form that shows why it failed, and keeps what was typed. @param {Form} form @param {Node} [cancel] */
export function formOf({ fields = [], warning, action, run }, cancel) {
  const controls = fields.map(controlOf);
  const problem = html('p', { class: 'problem', role: 'alert' });
  const submit = html('button', { class: warning ? 'primary danger' : 'primary' }, action);
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = 'true';
    fill(problem);
    try {
      await run(Object.fromEntries(fields.map((field, i) => [field.name, valueOf(field, controls[i])])));
    } catch (error) {
      fill(problem, reasonOf(error));
    }
    submit.ariaDisabled = null;
  }
  return html('form', { onsubmit },
    warning && html('p', {}, warning),
    fields.length > 0 && html('div', { class: 'fields' }, ...fields.map((field, i) => labelled(field, controls[i]))),
    problem,
    html('div', { class: 'buttons' }, cancel, submit));
}

/** @param {string} title @param {(close: () => void) => Node} content */
export function openDialog(title, content) {
  const dialog = html('dialog', { 'aria-label': title }, html('h2', {}, title));
  dialog.addEventListener('close', () => dialog.remove());
  dialog.append(content(() => dialog.close()));
  document.body.append(dialog);
  dialog.showModal();
}

/** A form in a dialog, which closes once the form has run. @param {string} title @param {Form} form */
export function askFor(title, form) {
  openDialog(title, (close) => formOf({ ...form, run: (values) => form.run(values).then(close) }, button('Cancel', close)));
}
