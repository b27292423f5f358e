// Elements. Text only ever goes in as text nodes, so nothing that a user typed or named becomes markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const number = (value) => value.toLocaleString("en");

export const calm = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Show a message in an element, or hide the element if there is none. */
export function tell(target, message) {
  target.textContent = message ?? "";
  target.hidden = !message;
}
