// Screens that are crowded on a phone can still be read and used.

import assert from 'node:assert/strict'
import { bash } from './model.mjs'
import { ASK_FOR_BASH, eventually, isInSight, scenario } from './scenario.mjs'

/** What a phone's browser leaves to the page. */
const device = { viewport: { width: 390, height: 664 }, isMobile: true, hasTouch: true }

scenario('the page for a browser with no token fits', { device }, async ({ page, context, origin }) => {
  await page.evaluate(() => localStorage.clear())
  await context.clearCookies()
  await page.goto(origin)
  const advice = page.getByText('Open the address that')
  await advice.waitFor()
  // A page that is laid out wider is shrunk to fit, and its text with it.
  assert.equal(await page.evaluate(() => innerWidth), 390)
  assert.ok(await isInSight(advice))
})

scenario("a provider's card fits, with its name whole", { device }, async ({ page, model, open, post }) => {
  await post('/x/provider', { id: 'company-gateway', api: 'openai-completions', url: model.url, key: 'sk-dummy' })
  await open('/settings/models')
  const card = page.locator('form.row', { hasText: 'company-gateway' })
  await card.scrollIntoViewIfNeeded()
  const lines = (/** @type {Element} */ element) => {
    const text = document.createRange()
    text.selectNodeContents(element)
    return text.getClientRects().length
  }
  assert.deepEqual([await card.locator('b').evaluate(lines), await card.locator('small').evaluate(lines)], [1, 1])
  for (const part of await card.locator('b, small, .badge, button, a').all()) {
    assert.ok(await isInSight(part), await part.innerText())
  }
})

scenario('an approval can be read and answered above a long queue', { device, patch: ASK_FOR_BASH }, async (scene) => {
  const { page, model, button, open, post, see } = scene
  model.script.push(bash('touch a'))
  const session = (await post('/', { text: 'Go.' })).go
  await open(session)
  await see('Run this command?')
  for (let at = 1; at <= 6; at++) await post(session, { text: `Then check part ${at} of the release, and say what is left.` })
  await page.locator('.queued').nth(5).waitFor({ state: 'attached' })
  const parts = {
    command: page.locator('#asks').getByText('touch a').first(),
    allow: button('Allow once'),
    reject: button('Reject'),
    input: page.locator('#text'),
    stop: button('Stop'),
  }
  for (const [name, part] of Object.entries(parts)) await eventually(async () => [name, await isInSight(part)], [name, true])
  const last = page.locator('.queued').last()
  await last.scrollIntoViewIfNeeded()
  assert.ok(await isInSight(last.getByRole('button', { name: 'Delete' })))
})
