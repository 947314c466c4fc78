// A click or a key does what the user saw, and no more.

import assert from 'node:assert/strict'
import { existsSync } from 'node:fs'
import { bash, call } from './model.mjs'
import { ASK_FOR_BASH, eventually, scenario } from './scenario.mjs'

/**
 * A double click between whose halves the page changes, so that a like button lies under the pointer.
 * @param {any} page @param {any} button @param {() => Promise<unknown>} changed
 */
async function doubleClickAcross(page, button, changed) {
  // A new approval ignores the pointer for a moment, and hovering waits for that to pass.
  await button.hover()
  const { x, y, width, height } = await button.boundingBox()
  const point = [x + width / 2, y + height / 2]
  const valueThere = () => page.evaluate(([x, y]) => document.elementFromPoint(x, y)?.closest('button')?.value, point)
  const value = await button.getAttribute('value')
  await page.mouse.click(...point)
  await changed()
  await eventually(valueThere, value)
  await page.mouse.down({ clickCount: 2 })
  await page.mouse.up({ clickCount: 2 })
}

scenario('a double click on Allow once approves one call', { patch: ASK_FOR_BASH }, async (scene) => {
  const { page, model, work, begin, button, ended, reload, see } = scene
  model.script.push(bash('touch a'), bash('touch b'))
  await begin('Go.')
  await see('touch a', '#asks')
  await see('1 step', '#dock')
  await doubleClickAcross(page, button('Allow once'), () => see('touch b', '#asks'))
  await reload()
  assert.equal(await page.locator('#asks .ask').count(), 1)
  await button('Reject').click()
  await ended(1)
  assert.deepEqual([existsSync(`${work}/a`), existsSync(`${work}/b`)], [true, false])
})

scenario('a double click on Delete removes one queued message', {}, async ({ page, model, begin, button, reload, say, see }) => {
  const queued = () => page.locator('.queued .summary').allInnerTexts()
  model.script.push(bash('sleep 600'))
  await begin('Go.')
  await see('sleep 600')
  for (const text of ['one', 'two', 'three']) await say(text).then(() => see(text, '.queued'))
  await doubleClickAcross(page, button('Delete'), () => eventually(queued, ['one', 'two']))
  await reload()
  await see('one', '.queued')
  assert.deepEqual(await queued(), ['one', 'two'])
})

scenario('Refuse gives the model the reason that was typed', {}, async ({ page, model, begin, button }) => {
  model.script.push(call('exit_plan_mode', { plan: '# Rewrite it all' }))
  await begin('/plan Make it faster.')
  await page.getByLabel('What should change?').fill('That costs too much.')
  await button('Refuse').click()
  await eventually(() => model.requests.at(-1).prompt.includes('That costs too much.'), true)
})

scenario('Esc stops the turn wherever the focus is', {}, async ({ page, model, begin, ended, say, see }) => {
  await begin('Hello.')
  await ended(1)
  const places = ['#text', '#main', '#sidebar .new', '#search', '#controls [name=effort]', '.scroller', '.call summary']
  for (const [at, place] of places.entries()) {
    model.script.push(bash(`sleep 60${at}`))
    await say('Wait.')
    await see(`sleep 60${at}`)
    await page.locator('#status[data-running]').waitFor()
    await page.locator(place).last().press('Escape')
    await eventually(async () => [place, await page.getByText('The turn was stopped.').count()], [place, at + 1])
    await ended(at + 2)
  }
})

scenario('Esc closes the inspector wherever the focus is', {}, async ({ page, begin, ended, open }) => {
  await begin('Hello.')
  await ended(1)
  await open(`${page.url()}/trajectory`)
  for (const place of ['.inspector .scroller', '#main', '#sidebar .new', '#search']) {
    await page.locator('a.of-step').click()
    await page.locator('.inspector').waitFor()
    await page.locator(place).press('Escape')
    await eventually(async () => [place, await page.locator('.inspector').count()], [place, 0])
  }
})
