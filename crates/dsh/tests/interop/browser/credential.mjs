// The credential is bound to dsh's own origin.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { scenario } from './scenario.mjs'

scenario('what a server on another port receives does not open dsh', {}, async ({ page, origin, open, post }) => {
  const received = []
  const other = createServer((request, response) => {
    received.push(request.headers)
    response.writeHead(200, { 'content-type': 'text/html', connection: 'close' }).end('<p>A preview</p>')
  })
  await once(other.listen(0, '127.0.0.1').unref(), 'listening')
  const token = await page.evaluate(() => localStorage.getItem('dsh-token'))
  // A preference is a cookie, which shows that cookies do reach that port.
  await post('/preferences', { theme: 'dark', lang: '', list: '', preset: '' })
  await open('/settings/general')
  await page.evaluate((url) => location.assign(url), `http://127.0.0.1:${other.address().port}/`)
  await page.getByText('A preview').waitFor()

  const { cookie } = received[0]
  assert.match(cookie, /theme=dark/)
  const answer = await fetch(`${origin}/settings/permissions`, { headers: { cookie } })
  assert.equal(answer.status, 401)
  const stored = await page.evaluate(() => JSON.stringify([localStorage, sessionStorage, document.cookie, document.referrer]))
  assert.equal((JSON.stringify(received) + stored).includes(token), false)
})
