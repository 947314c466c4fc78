// Follows the server's stream, from the cursor that the page was drawn at.

import { refresh } from './actions.js'
import { byId, draw } from './dom.js'
import { token } from './server.js'

/** @typedef {{ items: string[], regions: string[], stale: boolean }} Update */

const REFRESH_GAP_MS = 400
let cursor = document.body.dataset.cursor ?? ''
/** @type {EventSource | undefined} */
let stream
let isStale = false
let isRefreshing = false

async function refreshSoon() {
  isStale = true
  if (isRefreshing) return
  isRefreshing = true
  while (isStale) {
    isStale = false
    await refresh()
    await new Promise((resume) => setTimeout(resume, REFRESH_GAP_MS))
  }
  isRefreshing = false
}

/** @type {(update: Update) => void} */
function apply({ items, regions, stale }) {
  items.forEach((item) => draw(item, byId('thread')))
  regions.forEach((region) => draw(region))
  if (stale) refreshSoon()
  document.dispatchEvent(new Event('updated'))
}

function connect() {
  stream?.close()
  // A browser has six connections to a host, so a tab that is out of sight gives its own back.
  if (document.hidden) return
  const offline = /** @type {HTMLElement} */ (byId('offline'))
  stream = new EventSource(`${document.body.dataset.events}&cursor=${cursor}&pass=${token()}`)
  stream.onopen = () => (offline.hidden = true)
  stream.onerror = () => (offline.hidden = false)
  stream.onmessage = ({ data, lastEventId }) => {
    cursor = lastEventId
    apply(JSON.parse(data))
  }
}

document.addEventListener('visibilitychange', connect)
addEventListener('online', connect)
addEventListener('beforeunload', () => stream && (stream.onerror = null))
connect()
