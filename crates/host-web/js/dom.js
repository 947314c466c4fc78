// Puts the server's HTML into the page, keeping focus, scroll, selection and what is typed.

import { Idiomorph } from '../vendor/idiomorph.js'

/** The one way from a string to elements. The server has escaped every text in it. */
const policy = /** @type {any} */ (window).trustedTypes?.createPolicy('dsh', {
  createHTML: (/** @type {string} */ html) => html,
})

/** @type {(html: string) => DocumentFragment} */
export function parse(html) {
  const template = document.createElement('template')
  template.innerHTML = policy?.createHTML(html) ?? html
  return template.content
}

/** @type {(html: string) => Document} */
export const parsePage = (html) => new DOMParser().parseFromString(policy?.createHTML(html) ?? html, 'text/html')

/** @type {(id: string) => HTMLElement | null} */
export const byId = (id) => document.getElementById(id)

/**
 * Listens, now and later, on the elements that match `selector`.
 * @template {keyof DocumentEventMap} Type
 * @param {Type} type
 * @param {string} selector
 * @param {(element: any, event: DocumentEventMap[Type]) => unknown} listener
 */
export function on(type, selector, listener) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector)
    if (element) listener(element, event)
  })
}

/**
 * Makes the element with the same id look like `html`. Without one, it joins `parent`.
 * @param {string} html
 * @param {Element | null} [parent]
 */
export function draw(html, parent) {
  const fresh = parse(html).firstElementChild
  if (!fresh) return
  const old = byId(fresh.id)
  if (old) Idiomorph.morph(old, fresh, { callbacks: { beforeNodeMorphed, beforeAttributeUpdated } })
  else parent?.append(fresh)
}

/** @type {(old: Node, fresh: Node) => boolean} */
function beforeNodeMorphed(old, fresh) {
  // A form that is being edited keeps what it was drawn from, so that only the edits are saved.
  if (old.isEqualNode(fresh) || (old instanceof HTMLFormElement && isBeingEdited(old, fresh))) return false
  if (!(old instanceof Text && fresh instanceof Text && fresh.data.startsWith(old.data))) return true
  // Setting the whole text would drop a selection in it.
  old.appendData(fresh.data.slice(old.length))
  return false
}

/** @type {(old: HTMLFormElement, fresh: Node) => boolean} */
const isBeingEdited = (old, fresh) =>
  edited.has(old) && fresh instanceof Element && old.getAttribute('action') === fresh.getAttribute('action')

/** Whether something is unfolded is the user's choice. @type {(name: string) => boolean} */
const beforeAttributeUpdated = (name) => name !== 'open'

/** The forms that have changes which are not saved. @type {WeakSet<Element>} */
export const edited = new WeakSet()
on('input', 'form', (form) => edited.add(form))
