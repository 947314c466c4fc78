// Sends forms and marked links to the server, and does what its answer says.

import { byId, draw, edited, on, parse } from './dom.js'
import { request, save } from './server.js'

/** @typedef {{ html?: string, dialog?: string, done?: string, go?: string, error?: string, field?: string }} Answer */

const TOAST_MS = 3000
const ERROR_MS = 9000
const DOUBLE_CLICK_MS = 500
/** How often a part is drawn again that shows work in progress. */
const LIVE_MS = 1000
const dialog = /** @type {HTMLDialogElement} */ (byId('dialog'))
let toastTimer = 0

/** @type {(text: string, isError?: boolean) => void} */
export function toast(text, isError = false) {
  const element = /** @type {HTMLElement} */ (byId('toast'))
  // Shown anew, so that it lies above a dialog.
  element.hidePopover()
  element.showPopover()
  element.textContent = text
  element.classList.toggle('error', isError)
  clearTimeout(toastTimer)
  toastTimer = setTimeout(() => element.hidePopover(), isError ? ERROR_MS : TOAST_MS)
}

/** With a `body`, it is a POST. @type {(url: string, body?: BodyInit) => Promise<Answer>} */
export async function ask(url, body) {
  const headers = { accept: 'application/json', 'accept-language': document.documentElement.lang }
  try {
    const response = await request(url, headers, body)
    return await response.json()
  } catch {
    return { error: byId('offline')?.textContent ?? '' }
  }
}

/** @type {(answer: Answer) => void} */
export function obey({ html, dialog: content, done, go, error }) {
  if (error !== undefined) toast(error, true)
  if (html !== undefined) draw(html)
  if (go !== undefined) location.assign(go)
  if (content !== undefined) {
    dialog.replaceChildren(parse(content))
    if (dialog.open) dialog.querySelector('input')?.focus()
    else dialog.showModal()
  }
  if (done !== undefined) {
    dialog.close()
    if (done) toast(done)
  }
}

/** The newest request for each part, so that a slow answer cannot undo a later one. */
const latest = new Map()

/** Draws the part `id` from `url`. @type {(id: string, url: string) => Promise<void>} */
export async function load(id, url) {
  const turn = Symbol()
  latest.set(id, turn)
  byId(id)?.setAttribute('data-src', url)
  const { html, error } = await ask(url)
  if (latest.get(id) !== turn) return
  if (html !== undefined) draw(html)
  else if (id === 'view' || id === 'panel') byId(id)?.replaceChildren(error ?? '')
}

/** Draws the parts of plugins again. */
export async function refresh() {
  const parts = [byId('view'), byId('panel')].filter((part) => part?.checkVisibility())
  await Promise.all(parts.map((part) => part?.dataset.src && load(part.id, part.dataset.src)))
}

/** @type {(form: HTMLFormElement, submitter?: HTMLElement | null) => URLSearchParams} */
export function fieldsOf(form, submitter) {
  return new URLSearchParams([...new FormData(form, submitter)].map(([name, it]) => [name, String(it)]))
}

/** Shows another state of the part that holds `element`. @type {(element: Element, query: string) => void} */
function navigate(element, query) {
  const part = /** @type {HTMLElement} */ (element.closest('[data-src]'))
  const url = part.dataset.src?.split('?')[0] + query
  if (part.id === 'view') history[element instanceof HTMLFormElement ? 'replaceState' : 'pushState'](null, '', url)
  load(part.id, url)
}

/** Shows an error below its field, if it has one. @type {(form: HTMLFormElement, answer: Answer) => boolean} */
function mark(form, { error, field }) {
  form.querySelectorAll('[aria-invalid]').forEach((it) => it.removeAttribute('aria-invalid'))
  form.querySelector('.flaw')?.remove()
  const control = field && form.elements.namedItem(field)
  if (!(control instanceof HTMLElement)) return false
  control.ariaInvalid = 'true'
  control.after(Object.assign(document.createElement('small'), { className: 'flaw', role: 'alert', textContent: error }))
  control.focus()
  return true
}

/** @type {(form: HTMLFormElement, submitter: HTMLElement | null) => Promise<void>} */
async function post(form, submitter) {
  if (form.ariaBusy) return
  form.ariaBusy = 'true'
  const url = submitter?.getAttribute('formaction') ?? form.getAttribute('action') ?? ''
  const answer = await ask(url, fieldsOf(form, submitter))
  form.ariaBusy = null
  if (mark(form, answer)) return
  if (answer.done !== undefined) {
    edited.delete(form)
    form.reset()
    await refresh()
    form.closest('.welcome')?.remove()
  }
  obey(answer)
}

/** @type {(event: MouseEvent) => boolean} */
const wantsNewTab = (event) => event.ctrlKey || event.metaKey || event.shiftKey

on('submit', 'form:not(#composer, [method=dialog])', (form, event) => {
  event.preventDefault()
  if (form.getAttribute('method') === 'get') navigate(form, `?${fieldsOf(form)}`)
  else post(form, event.submitter)
})
/** @type {MouseEvent | undefined} */
let lastClick
/** Not every browser counts on once the first click's target has gone. @type {(click: MouseEvent) => boolean} */
function isRepeated(click) {
  const last = lastClick
  lastClick = click
  if (click.detail !== 1 || !last) return click.detail > 1
  return click.timeStamp - last.timeStamp < DOUBLE_CLICK_MS && Math.hypot(click.x - last.x, click.y - last.y) < 4
}

// By the second click of a double click, another thing may lie under the pointer.
addEventListener(
  'click',
  (event) => {
    if (!isRepeated(event) || !(event.target instanceof Element) || !event.target.closest('button, a[data-fetch]')) return
    event.preventDefault()
    event.stopPropagation()
  },
  { capture: true },
)
on('click', 'a[download]', async (link, event) => {
  event.preventDefault()
  const response = await request(link.href, { accept: 'application/json' })
  if (!(await save(response))) obey(await response.json())
})
on('input', 'form[data-instant]', (form) => {
  if (!(document.activeElement instanceof HTMLInputElement)) edited.delete(form)
  form.requestSubmit()
})
on('click', 'a[data-fetch]', async (link, event) => {
  if (wantsNewTab(event)) return
  event.preventDefault()
  obey(await ask(link.href))
})
on('click', '[data-src] a[href^="?"]', (link, event) => {
  if (wantsNewTab(event)) return
  event.preventDefault()
  navigate(link, link.getAttribute('href'))
})
on('click', '[data-post]', async (button) => obey(await ask(button.dataset.post, new URLSearchParams())))
on('click', '[data-copy]', async (button) => {
  await navigator.clipboard.writeText(button.dataset.copy)
  toast(button.dataset.done)
})
// Before the composer's listener, so that the key which closes a part does not stop the turn too.
document.addEventListener('keydown', (event) => {
  const closer = document.querySelector('[data-escape]')
  if (event.key !== 'Escape' || event.defaultPrevented || dialog.open || !(closer instanceof HTMLElement)) return
  event.preventDefault()
  closer.click()
})
// The focus would go with the part that closes, so it returns to the row that has opened it.
on('click', '[data-escape]', () => {
  const opener = document.querySelector('#view a[aria-current]:not(nav *, .chip)')
  if (opener instanceof HTMLElement) opener.focus()
})
on('mousedown', '#dialog', (_, event) => event.target === dialog && dialog.close())
on('input', '#search', ({ value }) => load('hits', `/search?words=${encodeURIComponent(value)}`))
setInterval(() => document.querySelector('[data-live]')?.checkVisibility() && !document.hidden && refresh(), LIVE_MS)
addEventListener('load', () => document.querySelector('#tabs [aria-current]')?.scrollIntoView({ block: 'nearest', inline: 'center' }))
addEventListener('popstate', () => byId('view') && load('view', location.pathname + location.search))
