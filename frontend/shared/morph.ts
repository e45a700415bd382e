/** Updates `current` to match `updated` with minimal changes, so that focus, clicks and open menus survive. */
export function morph(current: ChildNode, updated: ChildNode): void {
  if (current.isEqualNode(updated)) return;
  if (!(current instanceof Element && updated instanceof Element) || !isSameElement(current, updated)) {
    current.replaceWith(updated);
    return;
  }
  for (const name of new Set([...current.getAttributeNames(), ...updated.getAttributeNames()])) {
    const value = updated.getAttribute(name);
    if (name === "open" || value === current.getAttribute(name)) continue;
    if (value === null) current.removeAttribute(name);
    else current.setAttribute(name, value);
  }
  const [before, after] = [[...current.childNodes], [...updated.childNodes]];
  for (const [index, child] of after.entries()) {
    if (before[index]) morph(before[index], child);
    else current.append(child);
  }
  for (const child of before.slice(after.length)) child.remove();
}

/** A form that now does something else is replaced, so that a click begun on the old one cannot send it. */
function isSameElement(one: Element, other: Element): boolean {
  return (
    one.tagName === other.tagName &&
    ["id", "action"].every((name) => one.getAttribute(name) === other.getAttribute(name))
  );
}
