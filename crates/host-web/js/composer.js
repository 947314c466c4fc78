// The input: sending, steering, images, and the choices beside it.

import { ask, fieldsOf, obey, toast } from './actions.js'
import { byId, on, parse } from './dom.js'
import { closeMenu, menuTakes } from './menu.js'

const form = /** @type {HTMLFormElement | null} */ (byId('composer'))
const input = /** @type {HTMLTextAreaElement} */ (byId('text'))
const draftKey = `dsh-draft:${location.pathname}`
const hasKeyboard = !matchMedia('(pointer: coarse)').matches
/** What has been sent and not yet answered. @type {string | undefined} */
let unanswered
/** The uploads that a send has to wait for. */
let uploads = Promise.resolve(true)

const keepImages = (path = location.pathname) => sessionStorage.setItem(`dsh-images:${path}`, byId('images')?.innerHTML ?? '')

/** The same for each try at one message, so that the server takes it once. @type {(content: string) => string} */
function nonceFor(content) {
  const [known, nonce] = JSON.parse(sessionStorage.getItem(`${draftKey}:sent`) ?? '[]')
  const now = known === content ? nonce : crypto.getRandomValues(new Uint32Array(4)).join('-')
  sessionStorage.setItem(`${draftKey}:sent`, JSON.stringify([content, now]))
  return now
}

/** @type {(text: string) => void} */
function fill(text) {
  input.value = text
  sessionStorage.setItem(draftKey, text)
}

/** The text stays until the server has stored it. @type {(steers: boolean) => Promise<void>} */
async function send(steers) {
  const isWhole = await uploads
  uploads = Promise.resolve(true)
  if (!isWhole) return
  const [text, images] = [input.value, [...(byId('images')?.children ?? [])]]
  if (!form || text === unanswered || (!text.trim() && !images.length)) return
  const fields = fieldsOf(form)
  fields.set('nonce', nonceFor(JSON.stringify([text, fields.getAll('image')])))
  if (steers) fields.set('steer', 'yes')
  closeMenu()
  unanswered = text
  const answer = await ask(form.action, fields)
  unanswered = undefined
  if (answer.error === undefined) {
    if (input.value.startsWith(text)) fill(input.value.slice(text.length))
    sessionStorage.removeItem(`${draftKey}:sent`)
    // A command that the model has not heard of leaves them for the next message.
    if (answer.go?.endsWith('?unsent')) keepImages(answer.go.split('?')[0])
    if (answer.done === '' || answer.go) images.forEach((image) => image.remove())
    keepImages()
    document.querySelector('.from-end')?.scrollTo(0, 0)
  }
  obey(answer)
}

/** An image goes to the model. Any other file is stored, and named in the text. @type {(file: File) => Promise<boolean>} */
async function upload(file) {
  const isImage = /^image\/(png|jpeg|gif|webp)$/.test(file.type)
  const { html, done, error } = await ask(isImage ? '/images' : `/uploads?name=${encodeURIComponent(file.name)}`, file)
  if (html) byId('images')?.append(parse(html))
  if (done) fill(`${input.value} ${done} `.trimStart())
  if (error !== undefined) toast(error, true)
  keepImages()
  return error === undefined
}

/** @type {(files: FileList | undefined) => Promise<void>} */
async function attach(files) {
  const all = [...(files ?? [])]
  const mine = uploads.then(async (isWhole) => (await Promise.all(all.map(upload))).every(Boolean) && isWhole)
  uploads = mine
  await mine
  // A failure holds back only a send that was already waiting.
  if (uploads === mine) uploads = Promise.resolve(true)
}

/** Shows the choices as the server has them, whatever was last clicked. */
function resetChoices() {
  for (const control of document.querySelectorAll('[data-choose] #controls :is(option, input)')) {
    if (control instanceof HTMLInputElement) Object.assign(control, { checked: control.defaultChecked, value: control.defaultValue })
    else if (control instanceof HTMLOptionElement && control.defaultSelected) control.selected = true
  }
}

if (form) {
  input.value = sessionStorage.getItem(draftKey) ?? input.defaultValue
  byId('images')?.append(parse(sessionStorage.getItem(`dsh-images:${location.pathname}`) ?? ''))
  addEventListener('keydown', ({ key, defaultPrevented, isComposing }) => {
    const stops = key === 'Escape' && !defaultPrevented && !isComposing && !document.querySelector('dialog[open]')
    if (stops && document.querySelector('#status[data-running]')) {
      form.querySelector('[data-post]')?.dispatchEvent(new MouseEvent('click', { bubbles: true }))
    }
  })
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
  }
})
on('input', '#text', () => sessionStorage.setItem(draftKey, input.value))
on('paste', '#text', (_, event) => attach(event.clipboardData?.files))
on('click', '[data-attach]', () => byId('picker')?.click())
on('change', '#picker', (picker) => attach(picker.files).then(() => (picker.value = '')))
on('click', '[data-remove]', (button) => {
  button.parentElement.remove()
  keepImages()
})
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
