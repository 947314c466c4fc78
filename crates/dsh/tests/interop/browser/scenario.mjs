// A test with a workspace, a model, a server and a browser of its own, and what a user does in a tab.

import assert from 'node:assert/strict'
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { test } from 'node:test'
import { setTimeout as pause } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { DESKTOP } from './inspect.mjs'
import { key, startBrowser, startServer } from './launch.mjs'
import { startModel } from './model.mjs'

const PATIENCE_MS = 30_000
export const ASK_FOR_BASH = '- {id: approval, config: {rules: {bash: ask}}}\n'

/** Asserts that `read` comes to give `expected`. @param {() => unknown} read @param {unknown} expected */
export async function eventually(read, expected) {
  const deadline = Date.now() + PATIENCE_MS
  while (!isDeepStrictEqual(await read(), expected) && Date.now() < deadline) await pause(25)
  assert.deepEqual(await read(), expected)
}

/** Whether all of it is on the screen, and is neither cut off nor covered. @param {any} locator */
export const isInSight = (locator) =>
  locator.evaluate((/** @type {Element} */ element) => {
    const { left, top, right, bottom } = element.getBoundingClientRect()
    const fits = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight
    return fits && [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint((left + right) / 2, y)))
  })

/** @param {any} page @param {string} origin */
function actions(page, origin) {
  const ready = () => page.waitForLoadState().then(() => page.locator('body:not(.loading) #main').waitFor())
  const open = (/** @type {string} */ path) => page.goto(new URL(path, origin).href).then(ready)
  const see = (/** @type {string | RegExp} */ text, within = 'body') =>
    page.locator(within).getByText(text).filter({ visible: true }).first().waitFor()
  const button = (/** @type {string} */ name) => page.getByRole('button', { name, exact: true }).last()
  const say = (/** @type {string} */ text) => page.locator('#text').fill(text).then(() => page.keyboard.press('Enter'))
  return {
    ready,
    open,
    see,
    button,
    say,
    reload: () => page.reload().then(ready),
    /** Sends the first message of a session, and waits for that session's page. @param {string} text */
    async begin(text) {
      await say(text)
      await page.waitForURL('**/s/*')
      await ready()
    },
    /** @param {number} turn */
    async ended(turn) {
      await see(`Turn ${turn}`, '#thread')
      await page.locator('#status:empty').waitFor({ state: 'attached' })
    },
    /** Posts a form as the page does, to set a scene quickly. @param {string} path @param {object} fields */
    post: (path, fields) =>
      page.evaluate(
        async ([path, fields]) => {
          const headers = { accept: 'application/json', 'x-dsh-token': localStorage.getItem('dsh-token') ?? '' }
          return (await fetch(path, { method: 'POST', headers, body: new URLSearchParams(fields) })).json()
        },
        [path, fields],
      ),
  }
}

/**
 * @param {string} name
 * @param {{ patch?: string | ((url: string) => string), device?: object }} options
 * The patch may depend on the model's address.
 * @param {(scene: any) => Promise<void>} body
 */
export function scenario(name, { patch = '[]', device }, body) {
  test(name, { timeout: 5 * PATIENCE_MS }, async (running) => {
    const root = resolve(mkdtempSync('scenario-'))
    const [work, home] = [`${root}/work`, `${root}/home`]
    for (const folder of [work, home]) mkdirSync(folder)
    const [model, patchFile] = [await startModel(), `${home}/cordis.patch.yml`]
    writeFileSync(patchFile, typeof patch === 'string' ? patch : patch(model.url))
    const { entrance, stop } = await startServer(work, model, { DSH_HOME: home, DEEPSEEK_API_KEY: key })
    running.after(stop)
    const browser = await startBrowser()
    running.after(() => browser.close())
    const context = await browser.newContext({ viewport: DESKTOP, ...device })
    context.setDefaultTimeout(PATIENCE_MS)
    const errors = []
    context.on('weberror', (/** @type {any} */ error) => errors.push(String(error.error())))
    const newTab = async () => {
      const page = await context.newPage()
      return { page, ...actions(page, entrance) }
    }
    const tab = await newTab()
    await tab.open(entrance)
    await body({ ...tab, newTab, context, model, work, patchFile, origin: new URL(entrance).origin })
    assert.deepEqual(errors, [])
  })
}
