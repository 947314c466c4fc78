// A link or a choice leads where it says, and the user keeps their place.

import assert from 'node:assert/strict'
import { call } from './model.mjs'
import { eventually, isInSight, scenario } from './scenario.mjs'

/** @param {number} count */
const steps = (count) => Array.from({ length: count }, (_, at) => call('glob', { pattern: `step-${at}.*` }))
const scrollOf = (/** @type {any} */ locator) => locator.evaluate((/** @type {Element} */ it) => it.scrollTop)

scenario('Compare names the fork that is chosen', {}, async ({ page, begin, ended, open, post }) => {
  await begin('Hello.')
  await ended(1)
  const [original, forks] = [page.url(), {}]
  for (const title of ['Left', 'Middle', 'Right']) {
    forks[title] = (await post(`${original}/-/fork`, {})).go
    await post(`${forks[title]}/-/manage`, { do: 'rename', title })
  }
  await open(`${original}/trajectory?mode=compare`)
  const picker = page.getByLabel('Compare with')
  for (const title of ['Left', 'Middle', 'Right', 'Left']) {
    await picker.selectOption(await picker.locator('option', { hasText: title }).getAttribute('value'))
    await eventually(() => page.locator('.sides .card-head a').last().getAttribute('href'), forks[title])
    assert.match(await picker.evaluate((/** @type {any} */ it) => it.selectedOptions[0].text), new RegExp(`^${title}`))
  }
})

scenario('closing the inspector keeps the page, the scroll and the focus', {}, async ({ page, model, begin, ended, open, see }) => {
  model.script.push(...steps(60))
  await begin('Go.')
  await ended(1)
  await open(`${page.url()}/trajectory`)
  await page.getByRole('link', { name: 'Earlier' }).click()
  const row = page.locator('a.event[data-source=tool]', { hasText: 'step-30.' })
  await row.click()
  await see('step-30', '.inspector')
  await page.getByRole('link', { name: 'Close the inspector' }).click()
  await page.locator('.inspector').waitFor({ state: 'detached' })
  assert.equal(await page.locator('.pager .figure').innerText(), '1 / 2')
  assert.ok(await isInSight(row))
  assert.ok(await row.evaluate((/** @type {Element} */ it) => it === document.activeElement), 'the row has the focus')
})

scenario("opening a session keeps the sidebar's scroll", {}, async ({ page, post, ready, reload }) => {
  for (let at = 0; at < 40; at++) await post('/', { text: `Task ${at}.` })
  await reload()
  await page.locator('.older summary').click()
  const [list, link] = [page.locator('#sidebar .lists'), page.locator('#sessions .session', { hasText: 'Task 2.' })]
  await link.scrollIntoViewIfNeeded()
  const before = await scrollOf(list)
  assert.ok(before > 0)
  await link.click()
  await page.waitForURL('**/s/*')
  await ready()
  assert.equal(await scrollOf(list), before)
  assert.ok(await isInSight(link))
})

scenario('a search hit goes to its word, far back in a session', {}, async ({ page, model, begin, ended, open, ready }) => {
  const [before, after] = [steps(30), steps(60)]
  model.script.push(...before, { text: ['The culprit is a quokka.'], ...call('glob', { pattern: '*' }) }, ...after)
  await begin('Go.')
  await ended(1)
  await open('/')
  await page.locator('#search').fill('quokka')
  await page.locator('#hits a').first().click()
  await page.waitForURL('**/s/*')
  await ready()
  await eventually(() => page.evaluate(() => String(getSelection())), 'quokka')
  assert.ok(await isInSight(page.locator('#thread').getByText('The culprit is a quokka.')))
})

scenario('a turn that fails for its key leads to the form for one', {}, async ({ page, model, begin, ended, see }) => {
  model.script.push({ status: 401 })
  await begin('Go.')
  await ended(1)
  await page.getByRole('link', { name: 'Set a key' }).click()
  await page.getByRole('link', { name: 'Key of deepseek-official' }).click()
  await see('DEEPSEEK_API_KEY', '#dialog')
  assert.ok(await page.locator('#dialog').getByLabel('API key').isEditable())
})
