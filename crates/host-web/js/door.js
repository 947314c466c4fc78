// A browser sends no token when it goes to an address. It gets an empty page, which this fills.

import { byId, parsePage } from './dom.js'
import { keepToken, request, save } from './server.js'

const given = document.body.dataset.token
if (given) {
  keepToken(given)
  history.replaceState(null, '', '/')
}
// A page that the browser has kept would show choices that no longer hold.
addEventListener('pageshow', ({ persisted }) => persisted && location.reload())

const response = await request(location.href)
if (response.status === 401) byId('locked')?.removeAttribute('hidden')
else if (response.headers.get('content-type')?.startsWith('text/html')) {
  const page = parsePage(await response.text())
  if (response.redirected) history.replaceState(null, '', response.url)
  document.title = page.title
  document.body = page.body
  await import('./main.js')
} else if (!(await save(response))) {
  document.body.append(Object.assign(document.createElement('pre'), { textContent: await response.text() }))
}
