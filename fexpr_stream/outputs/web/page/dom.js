// Names and labels are the user's own text, and reach the page only as textContent.
export const $ = (selector) => document.querySelector(selector);

export const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

export function setText(parent, selector, text) {
  const element = parent.querySelector(selector);
  if (element.textContent !== text) element.textContent = text;
}

// Gives the parent one child for each item, reusing those that it has.
export function fill(parent, template, items, update) {
  while (parent.children.length > items.length) parent.lastElementChild.remove();
  while (parent.children.length < items.length) parent.append(fromTemplate(template));
  items.forEach((item, index) => update(parent.children[index], item, index));
}
