// Settings, as a browser with several tabs and a history changes them.

import assert from 'node:assert/strict'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { bash, call } from './model.mjs'
import { eventually, scenario } from './scenario.mjs'

const FULL_ACCESS = '- {id: permission, merge: {defaultPreset: danger-full-access}}\n'
const NOTES = fileURLToPath(new URL('../../../../../docs/examples/notes.ts', import.meta.url))

scenario('going back to New session gives the default of now', { patch: FULL_ACCESS }, async (scene) => {
  const { page, begin, button, ended, open, ready, see } = scene
  const picker = page.locator('#controls [name=permission]')
  assert.equal(await picker.inputValue(), 'danger-full-access')
  await open('/settings/permissions')
  await page.getByLabel('Read only').check()
  await button('Save the default').click()
  await see('Saved, and in force.')
  await page.goBack()
  await ready()
  await begin('Go.')
  await ended(1)
  assert.equal(await picker.inputValue(), 'read-only')
})

scenario('rules that two tabs save are both in force', {}, async (first) => {
  const { model, work, newTab, begin, ended, open } = first
  const second = await newTab()
  const rules = (/** @type {any} */ tab) => tab.page.locator('[name="config.rules"]')
  for (const [tab, program] of [[first, 'touch'], [second, 'mkdir']]) {
    await tab.open('/settings/permissions')
    await rules(tab).fill(`bash(${program} *): deny`)
  }
  // The first tab is drawn again when the second saves, while its own edit is not saved.
  const redrawn = first.page.waitForResponse('**/settings/permissions')
  for (const tab of [second, first]) {
    await tab.button('Save').click()
    await tab.see('Saved, and in force.')
    await (await redrawn).finished()
  }
  model.script.push(bash('touch a'), bash('mkdir b'), bash('echo > c'))
  await open('/')
  await begin('Go.')
  await ended(1)
  assert.deepEqual(['a', 'b', 'c'].filter((name) => existsSync(`${work}/${name}`)), ['c'])
})

for (const [locale, words] of [['en', /^Give a whole number/], ['zh-CN', /^请填写整数/]]) {
  scenario(`an error marks its field, in ${locale}`, { device: { locale } }, async ({ page, patchFile, open }) => {
    await open('/settings/plugins?row=tool-todo')
    const field = page.locator('[name="config.maxItems"]')
    await field.fill('many')
    await field.press('Enter')
    await eventually(() => field.getAttribute('aria-invalid'), 'true')
    assert.match(await page.locator('[name="config.maxItems"] + [role=alert]').innerText(), words)
    assert.equal(readFileSync(patchFile, 'utf8'), '[]')

    await field.fill('7')
    await field.press('Enter')
    await eventually(() => page.locator('[aria-invalid], .flaw').count(), 0)
    assert.match(readFileSync(patchFile, 'utf8'), /"?maxItems"?: ?7/)
  })
}

const notes = `- insert: [{id: notes, name: ${NOTES}}]\n`
scenario("a plugin's card goes and comes in an open page", { patch: notes }, async ({ page, model, patchFile, begin, ended }) => {
  const cards = () => page.locator('.call').getByText('Your notes').count()
  model.script.push(call('read_notes', {}))
  await begin('Go.')
  await ended(1)
  assert.equal(await cards(), 1)
  writeFileSync(patchFile, '[]')
  await eventually(cards, 0)
  writeFileSync(patchFile, notes)
  await eventually(cards, 1)
})

scenario('a bundle is looked at, added and removed', {}, async ({ page, work, button, open, see }) => {
  const installed = () => page.locator('#view form.row b').allInnerTexts()
  mkdirSync(`${work}/acme/commands`, { recursive: true })
  writeFileSync(`${work}/acme/commands/hi.md`, 'Say hi.')
  await open('/settings/bundles')
  const source = page.getByLabel('A git URL')
  await source.fill('./acne')
  await source.press('Enter')
  await see('Nothing is there.', '.flaw')
  await source.fill('./acme')
  await source.press('Enter')
  await see('It brings: commands', '#dialog')
  assert.deepEqual(await installed(), [])
  await button('Add').click()
  await eventually(installed, ['acme'])
  await open('/settings/bundles')
  await button('Remove').click()
  await button('Remove it').click()
  await eventually(installed, [])
})
