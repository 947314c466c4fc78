// What must hold on every screen: no console error, no serious axe finding, no sideways scroll.

import { createRequire } from 'node:module'

const axe = createRequire(import.meta.url)('axe-core')
export const DESKTOP = { width: 1360, height: 860 }
const PHONE = { width: 390, height: 800 }
/** @type {string[]} */
export const problems = []

/** @param {any} context @param {string} origin */
export function watch(context, origin) {
  context.on('console', (message) => message.type() === 'error' && problems.push(message.text()))
  context.on('weberror', (error) => problems.push(String(error.error())))
  context.on('dialog', (dialog) => problems.push(`a script has run: ${dialog.message()}`) && dialog.dismiss())
  context.on('request', (request) => request.url().replace('blob:', '').startsWith(origin) || problems.push(`loaded ${request.url()}`))
}

/** Checks the screen in both themes and both widths. @param {any} page @param {string} name */
export async function inspect(page, name) {
  await page.locator('body:not(.loading) #main').waitFor()
  await page.evaluate(axe.source)
  for (const [width, size] of Object.entries({ phone: PHONE, desktop: DESKTOP })) {
    await page.setViewportSize(size)
    for (const colorScheme of ['dark', 'light']) {
      await page.emulateMedia({ colorScheme })
      const screen = `${name}-${width}-${colorScheme}`
      const folder = process.env.DSH_SCREENSHOTS
      if (folder) await page.screenshot({ path: `${folder}/${screen}.png`, caret: 'initial' })
      const { violations } = await page.evaluate('axe.run({ resultTypes: ["violations"], preload: false })')
      for (const { id, impact, nodes } of violations) {
        if (['serious', 'critical'].includes(impact)) problems.push(`${screen}: ${id}: ${nodes[0].html}`)
      }
    }
    const spills = () => [...document.querySelectorAll('body, .scroller')].some((it) => it.scrollWidth > it.clientWidth)
    if (await page.evaluate(spills)) problems.push(`${name}-${width}: it is wider than the screen`)
  }
  console.log(name)
}
