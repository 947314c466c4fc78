// One user's way through the whole UI.

import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { DESKTOP, inspect, problems, watch } from './inspect.mjs'
import { isFirefox, key, startBrowser, startServer } from './launch.mjs'
import { startModel } from './model.mjs'
import * as task from './task.mjs'

const PATCH = `${process.env.DSH_HOME}/cordis.patch.yml`
const BY_HAND = '# Tests run only with my consent.\n- id: approval\n  merge: { rules: { "bash(python3 *)": ask } }\n'
task.makeProject()
writeFileSync(PATCH, BY_HAND)

const model = await startModel()
const { entrance } = await startServer('ledger', model)
const browser = await startBrowser()
const context = await browser.newContext({ viewport: DESKTOP })
const page = await context.newPage()
watch(context, new URL(entrance).origin)

/** @type {(text: string | RegExp, within?: string) => Promise<void>} */
const see = (text, within = 'body') => page.locator(within).getByText(text).filter({ visible: true }).first().waitFor()
/** @type {(name: string) => Promise<void>} */
const press = (name) => page.getByRole('button', { name, exact: true }).last().click()
/** @type {(name: string | RegExp) => Promise<void>} */
const follow = (name) => page.getByRole('link', { name }).last().click()
const idle = () => page.locator('#controls select').first().waitFor().then(() => page.locator('#status:empty').waitFor({ state: 'attached' }))
const source = () => readFileSync('ledger/src/split.py', 'utf8')

const drawImage = () => document.createElement('canvas').toDataURL().split(',')[1]

/** The text of the file that a link saves. @param {string} name */
async function downloaded(name) {
  if (!isFirefox) {
    const [download] = await Promise.all([page.waitForEvent('download'), follow(name)])
    return readFileSync(await download.path(), 'utf8')
  }
  // Its driver has no event for this.
  await follow(name)
  for (let tries = 0; tries < 300; tries++) {
    const { stdout } = spawnSync('sh', ['-c', 'cat ~/Downloads/*.md'], { encoding: 'utf8' })
    if (stdout) return stdout
    await page.waitForTimeout(100)
  }
  return ''
}

/** @param {string} text */
async function say(text) {
  await page.locator('#text').fill(text)
  await page.keyboard.press('Enter')
}

async function firstRun() {
  await page.goto(entrance)
  await see('Add a key to begin')
  assert.deepEqual([page.url().includes('token'), await context.cookies()], [false, []])
  await inspect(page, 'first-run')
  await page.getByLabel('API key').fill(key)
  await press('Save the key')
  await page.locator('.welcome').waitFor({ state: 'detached' })
  await page.locator('#text').pressSequentially('Splitting a bill loses a cent. Fix @spl')
  await page.getByRole('option', { name: 'split.py src' }).hover()
  await inspect(page, 'mention')
  await page.getByRole('option', { name: 'split.py src' }).click()
}

async function aTaskWithAnApprovalAndAReload() {
  let release = () => {}
  model.script.push(...task.fix(new Promise((resolve) => (release = resolve))))
  await page.keyboard.press('Enter')
  await see('Run this command?')
  await page.reload()
  await page.locator('#text:focus').waitFor()
  await say('Then check the rest.')
  await see('Queued')
  await inspect(page, 'approval')
  await say('And this.')
  await page.locator('.queued').nth(1).waitFor()
  await inspect(page, 'approval-with-a-queue')
  await page.getByRole('button', { name: 'Delete' }).last().dblclick({ delay: 150 })
  await page.reload()
  await see('Then check the rest.', '#dock')
  await press('Delete')
  await press('Allow once')

  await see('pay one more cent', '#draft')
  await page.reload()
  const second = await context.newPage()
  await second.goto(page.url())
  for (const tab of [page, second]) await tab.locator('#draft').getByText('pay one more cent').waitFor()
  release()
  for (const tab of [page, second]) {
    await tab.getByText('Turn 1').waitFor()
    assert.equal(await tab.getByText('pay one more cent, so the shares always add up').count(), 1)
    assert.deepEqual([await tab.locator('.call').count(), await tab.locator('#draft').innerText()], [5, ''])
  }
  await second.close()
  assert.ok(source().includes(task.MENDED))
  assert.equal(model.requests[0].key, `Bearer ${key}`)
  await idle()
  await inspect(page, 'conversation')
}

async function aLiveChangeOfSettings() {
  const session = page.url()
  await follow('Settings')
  await inspect(page, 'settings-general')
  for (const name of ['Models', 'Permissions', 'Presets', 'Bundles', 'Plugins']) {
    await follow(name)
    await page.waitForURL(`**/${name.toLowerCase()}`)
    await inspect(page, `settings-${name.toLowerCase()}`)
  }
  await page.getByLabel('Find a row').fill('tool-web')
  await page.locator('.plugin').nth(1).waitFor({ state: 'detached' })
  await follow('tool-web')
  await page.locator('[name="config.fetch"]').selectOption('false')
  await press('Save')
  await see('Saved, and in force.')
  await inspect(page, 'settings-row')
  assert.ok(readFileSync(PATCH, 'utf8').startsWith(BY_HAND))

  const other = await context.newPage()
  const rules = (/** @type {any} */ tab) => tab.locator('[name="config.rules"]')
  for (const [tab, rule] of [[page, 'bash(rm *)'], [other, 'bash(dd *)']]) {
    await tab.goto(new URL('/settings/permissions', session).href)
    await rules(tab).fill(`${await rules(tab).inputValue()}\n${rule}: deny`)
  }
  for (const tab of [other, page]) {
    await tab.getByRole('button', { name: 'Save', exact: true }).click()
    await tab.getByText('Saved, and in force.').waitFor()
    await tab.waitForTimeout(600)
  }
  await other.close()
  assert.match(await rules(page).inputValue(), /bash\(dd \*\): deny/)
  assert.match(await rules(page).inputValue(), /bash\(rm \*\): deny/)
  await page.goto(session)
}

async function aQuestionAndThePanels() {
  model.script.push(...task.explore)
  // The picker is hidden, so nothing else waits for the script that listens to it.
  await idle()
  await page.locator('#picker').setInputFiles({ name: 'a.png', mimeType: 'image/png', buffer: Buffer.from(await page.evaluate(drawImage), 'base64') })
  await page.getByRole('button', { name: 'Remove the image' }).waitFor()
  await page.reload()
  await page.locator('#images img').evaluate((/** @type {any} */ image) => image.decode())
  await say('Is there more like it? Then prepare a release.')
  await page.getByLabel('Patch').check()
  await inspect(page, 'question')
  await press('Answer')
  await see('Turn 2')
  const offersFetch = (/** @type {number} */ at) => model.requests.at(at).prompt.includes('"name":"web_fetch"')
  assert.deepEqual([offersFetch(0), offersFetch(-1)], [true, false])
  await press('Details')
  for (const [name, text] of [['Changes', 'divmod'], ['Files', 'test_split.py'], ['Agents', 'Find other'], ['Shell', 'outside the sandbox'], ['Jobs', 'sleep 600']]) {
    await page.locator('#panels').getByRole('link', { name }).click()
    await see(text, '#panel')
    if (name === 'Shell') {
      await press('Start a terminal')
      await page.getByLabel('A line for the terminal').fill('seq 200; sleep 1; echo $((6 * 7))-ran')
      await page.keyboard.press('Enter')
      await see('42-ran', '#screen')
      await page.locator('#typing input:focus').waitFor()
    }
    await inspect(page, `panel-${name.toLowerCase()}`)
  }
  await press('Stop')
  await see('Stopped', '#panel')
  await press('Close the details')
}

async function theTrajectory() {
  model.script.push({ text: ['The lost cent is fixed in src/split.py, for the patch release.'] })
  await say('/compact')
  await see('Earlier history was compacted')
  await idle()
  await say('Thanks.')
  await see('Turn 3')
  await follow('Trajectory')
  await see('Context by step')
  await inspect(page, 'trajectory')
  await follow(/^edit/)
  await see('old_string', '.inspector')
  await inspect(page, 'trajectory-event')
  await page.locator('.inspector').getByRole('link', { name: 'Request' }).click()
  await see('System prompt', '.inspector')
  await inspect(page, 'trajectory-request')
  await page.keyboard.press('Escape')
  await page.locator('.inspector').waitFor({ state: 'detached' })
  await follow('Cache misses')
  await see('web_fetch was removed')
  await inspect(page, 'trajectory-cache')
  await follow('Difference')
  await see('"name": "web_fetch"', '.inspector')
  await inspect(page, 'trajectory-difference')
  await follow(/^Compaction/)
  await see('Seen instead')
  await inspect(page, 'trajectory-compaction')
  await follow('Time and tokens')
  await see('System prompt')
  await inspect(page, 'trajectory-usage')
  await follow('Conversation')
}

async function aForkAPlanAndARewind() {
  const original = page.url()
  await page.waitForURL((url) => !url.pathname.endsWith('trajectory'))
  await page.getByRole('button', { name: 'Fork' }).first().click()
  await see('Forked from another session here')
  assert.equal(await page.locator('.end').count(), 1)
  model.script.push(...task.plan)
  await say(`/plan Release it. ${task.MARKUP}`)
  await see('Go ahead with this plan?')
  await inspect(page, 'plan')
  await press('Approve')
  await see('Turn 2')
  assert.equal(await page.locator('#thread :is(img, script, a[href^=javascript])').count(), 0)
  await follow('Trajectory')
  await follow('Compare')
  await see('the last in turn 1')
  await inspect(page, 'trajectory-compare')

  await page.goto(original)
  await page.getByRole('link', { name: 'Rewind' }).first().click()
  await see('divmod', '#dialog')
  await inspect(page, 'rewind')
  await press('Rewind')
  await see('Forked from another session here')
  assert.ok(source().includes(task.BROKEN))
  assert.match(await page.locator('#text').inputValue(), /loses a cent/)
  assert.equal(await page.locator('.end').count(), 0)
  await page.goto(original)
}

async function anInterruption() {
  model.script.push(task.endless)
  await say('Wait for the build.')
  await see('sleep 601')
  await page.keyboard.press('Escape')
  await idle()
}

async function searchAndChinese() {
  await follow('Manage this session')
  await see('Pin to the top')
  await inspect(page, 'manage')
  await page.keyboard.press('Escape')
  await follow('Add a workspace')
  await see('Up one folder')
  await inspect(page, 'workspace')
  await page.keyboard.press('Escape')
  await page.keyboard.press('Control+k')
  await page.keyboard.type('divmod')
  await see('divmod', '#hits mark')
  await inspect(page, 'search')
  await page.locator('#hits a').first().click()
  await page.waitForFunction(() => String(getSelection()) === 'divmod')
  await follow('Manage this session')
  assert.match(await downloaded('Markdown'), /loses a cent/)
  await page.keyboard.press('Escape')
  const session = page.url()
  // On a slow link too, a choice that is made as soon as it shows is not lost.
  await page.route('**/assets/main.js', (/** @type {any} */ route) => setTimeout(() => route.continue(), 500), { times: 1 })
  await follow('Settings')
  await page.getByLabel('Language').selectOption('zh')
  await see('此浏览器')
  await page.goto(session)
  await idle()
  await press('侧栏')
  await inspect(page, 'chinese')
}

try {
  await firstRun()
  await aTaskWithAnApprovalAndAReload()
  await aLiveChangeOfSettings()
  await aQuestionAndThePanels()
  await theTrajectory()
  await aForkAPlanAndARewind()
  await anInterruption()
  await searchAndChinese()
} catch (error) {
  problems.push(`${error.stack}\nThe page said:\n${await page.locator('body').innerText()}`)
}
await browser.close()
console.log(problems.length ? problems.join('\n') : 'toured')
process.exit(problems.length ? 1 : 0)
