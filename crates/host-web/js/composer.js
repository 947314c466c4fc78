// The input: sending, steering, images, and the choices beside it.

import { ask, fieldsOf, obey } from './actions.js'
import { byId, on, parse } from './dom.js'
import { closeMenu, menuTakes } from './menu.js'

const form = /** @type {HTMLFormElement | null} */ (byId('composer'))
const input = /** @type {HTMLTextAreaElement} */ (byId('text'))
const draftKey = `dsh-draft:${location.pathname}`
const hasKeyboard = matchMedia('(hover: hover)').matches
/** What has been sent and not yet answered. @type {string | undefined} */
let unanswered

/** @type {(text: string) => void} */
function fill(text) {
  input.value = text
  sessionStorage.setItem(draftKey, text)
}

/** The text stays until the server has stored it. @type {(steers: boolean) => Promise<void>} */
async function send(steers) {
  const [text, images] = [input.value, [...(byId('images')?.children ?? [])]]
  if (!form || text === unanswered || (!text.trim() && !images.length)) return
  const fields = fieldsOf(form)
  if (steers) fields.set('steer', 'yes')
  closeMenu()
  unanswered = text
  const answer = await ask(form.action, fields)
  unanswered = undefined
  if (answer.error === undefined) {
    if (input.value.startsWith(text)) fill(input.value.slice(text.length))
    images.forEach((image) => image.remove())
    document.querySelector('.from-end')?.scrollTo(0, 0)
  }
  obey(answer)
}

/** @type {(files: FileList | undefined) => Promise<void>} */
async function attach(files) {
  for (const file of [...(files ?? [])]) {
    const { html, error } = await ask('/images', file)
    if (html) byId('images')?.append(parse(html))
    else obey({ error })
  }
}

/** Shows the choices as the server has them, whatever was last clicked. */
function resetChoices() {
  for (const control of document.querySelectorAll('[data-choose] #controls :is(option, input)')) {
    if (control instanceof HTMLInputElement) Object.assign(control, { checked: control.defaultChecked, value: control.defaultValue })
    else if (control instanceof HTMLOptionElement && control.defaultSelected) control.selected = true
  }
}

if (form) {
  input.value = sessionStorage.getItem(draftKey) ?? ''
  let drawn = ''
  document.addEventListener('updated', () => {
    const now = byId('controls')?.innerHTML ?? ''
    if (now !== drawn) resetChoices()
    drawn = now
  })
  on('dragover', 'main', (_, event) => event.dataTransfer?.types.includes('Files') && event.preventDefault())
  on('drop', 'main', (_, event) => {
    if (event.dataTransfer?.files.length) event.preventDefault()
    attach(event.dataTransfer?.files)
  })
}
on('submit', '#composer', (_, event) => {
  event.preventDefault()
  send(event.submitter?.getAttribute('name') === 'steer')
})
on('keydown', '#text', (_, event) => {
  if (event.isComposing || menuTakes(event)) return
  if (event.key === 'Enter' && !event.shiftKey && hasKeyboard) {
    event.preventDefault()
    send(event.ctrlKey || event.metaKey)
  } else if (event.key === 'Escape' && document.querySelector('#status[data-running]')) {
    form?.querySelector('[data-post]')?.dispatchEvent(new Event('click', { bubbles: true }))
  }
})
on('input', '#text', () => sessionStorage.setItem(draftKey, input.value))
on('paste', '#text', (_, event) => attach(event.clipboardData?.files))
on('click', '[data-attach]', () => byId('picker')?.click())
on('change', '#picker', (picker) => attach(picker.files).then(() => (picker.value = '')))
on('click', '[data-remove]', (button) => button.parentElement.remove())
on('click', '[data-fill]', (button) => {
  fill(button.dataset.fill)
  input.focus()
})
on('click', '[data-say]', (button) => {
  button.closest('dialog')?.close()
  fill(button.dataset.say)
  send(false)
})
on('keydown', '#controls [list]', (_, event) => {
  if (!(event instanceof KeyboardEvent) || event.key !== 'Enter') return
  // It chooses the model, and must not send the draft.
  event.preventDefault()
  input.focus()
})
on('change', '[data-choose] #controls [name]', async ({ name, value, type, checked }) => {
  const fields = new URLSearchParams({ name, value: type === 'checkbox' && !checked ? 'off' : value })
  const answer = await ask(form?.dataset.choose ?? '', fields)
  if (answer.error !== undefined) resetChoices()
  obey(answer)
})
