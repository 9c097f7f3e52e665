import { html } from './dom.js';

const themeKey = 'leveret.theme';
const themes = { system: 'System theme', light: 'Light theme', dark: 'Dark theme' };

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(themeKey) ?? 'system';
}

export function themeChoice() {
  const options = Object.entries(themes).map(([value, label]) =>
    html('option', { value, selected: value === document.documentElement.dataset.theme }, label));
  const choice = html('select', { 'aria-label': 'Theme' }, ...options);
  choice.addEventListener('change', () => {
    localStorage.setItem(themeKey, choice.value);
    applyTheme();
  });
  return choice;
}
