import './actions.js'
import './composer.js'
import './layout.js'
import './live.js'
import { showHit } from './place.js'

document.body.classList.remove('loading')
// The browser passes over what is hidden.
const first = /** @type {HTMLElement | null} */ (document.querySelector('[autofocus]'))
first?.focus()
showHit()
