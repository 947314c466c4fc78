// What is typed or attached reaches the model, and reaches it once.

import assert from 'node:assert/strict'
import { key } from './launch.mjs'
import { bash } from './model.mjs'
import { eventually, scenario } from './scenario.mjs'

/** Makes the default model one that takes images. @param {string} url */
const patch = (url) => `
- {id: llm-pi-ai, merge: {providers: {test: {api: openai-completions, baseURL: '${url}', defaultInput: [text, image]}}}}
- {id: agent-default-model, config: {provider: test, model: model}}`

/** @param {any} page */
async function pickImage(page) {
  const png = await page.evaluate(() => document.createElement('canvas').toDataURL().split(',')[1])
  await page.locator('#picker').setInputFiles({ name: 'a.png', mimeType: 'image/png', buffer: Buffer.from(png, 'base64') })
}

/** Each of the user's messages with `text` that the model was last sent, as JSON. @param {any} model @param {string} text */
const heard = (model, text) =>
  (model.requests.at(-1)?.body.messages ?? [])
    .filter(({ role }) => role === 'user')
    .map(({ content }) => JSON.stringify(content))
    .filter((content) => content.includes(text))

/** How many images came with each of those. @param {any} model @param {string} text */
const imagesWith = (model, text) => heard(model, text).map((content) => content.split('data:image/').length - 1)

scenario('Enter during an upload waits for the image', { patch }, async ({ page, model, say }) => {
  let hold
  const held = new Promise((resolve) => (hold = resolve))
  await page.route('**/images', hold)
  await pickImage(page)
  const upload = await held
  await say('What is this?')
  await upload.continue()
  await eventually(() => imagesWith(model, 'What is this?'), [1])
})

scenario('an image is kept across a reload', { patch }, async ({ page, model, button, reload, say }) => {
  await pickImage(page)
  await button('Remove the image').waitFor()
  await reload()
  await say('What is this?')
  await eventually(() => imagesWith(model, 'What is this?'), [1])
})

for (const place of ['on the first page', 'in a session']) {
  for (const command of ['/permission read-only', '/help']) {
    scenario(`an image is kept across ${command} ${place}`, { patch }, async (scene) => {
      const { page, model, begin, button, ended, say } = scene
      if (place === 'in a session') await begin('Hello.').then(() => ended(1))
      await pickImage(page)
      await button('Remove the image').waitFor()
      if (command === '/help') await say(command).then(() => button('Close').click())
      else await (place === 'in a session' ? say : begin)(command)
      await eventually(() => page.locator('#text').inputValue(), '')
      await say('What is this?')
      await eventually(() => imagesWith(model, 'What is this?'), [1])
    })
  }
}

/** The server takes the next message, and its answer never comes. @param {any} page */
async function cutTheNextAnswer(page) {
  const cut = async (/** @type {any} */ route) => {
    await route.fetch()
    await route.abort()
  }
  await page.route(page.url(), cut, { times: 1 })
}

scenario('a message that is sent again after a cut arrives once', {}, async ({ page, model, begin, ended, say, see }) => {
  await begin('Hello.')
  await ended(1)
  await cutTheNextAnswer(page)
  await say('Deploy it.')
  await see('Not connected', '#toast')
  await page.keyboard.press('Enter')
  await eventually(() => page.locator('#text').inputValue(), '')
  await say('That is all.')
  await eventually(() => heard(model, 'That is all.').length, 1)
  assert.equal(heard(model, 'Deploy it.').length, 1)

  // The same words, typed anew, are a new message.
  await say('Deploy it.')
  await eventually(() => heard(model, 'Deploy it.').length, 2)
})

scenario('a first message that is sent again after a cut makes one session', {}, async ({ page, ended, say, see }) => {
  await cutTheNextAnswer(page)
  await say('Deploy it.')
  await see('Not connected', '#toast')
  await page.keyboard.press('Enter')
  await ended(1)
  assert.equal(await page.locator('#sessions .session').count(), 1)
})

scenario('a file that is no image is uploaded, and the agent can read it', {}, async ({ page, model, ended }) => {
  await page.locator('#picker').setInputFiles({ name: 'sales.csv', mimeType: 'text/csv', buffer: Buffer.from('north,42') })
  await eventually(async () => (await page.locator('#text').inputValue()).includes('sales.csv'), true)
  const path = (await page.locator('#text').inputValue()).trim()
  model.script.push(bash(`cat ${path}`))
  await page.locator('#text').press('Enter')
  await ended(1)
  assert.equal(heard(model, path).length, 1)
  assert.match(model.requests.at(-1).body.messages.at(-1).content, /north,42/)
})

scenario('a failed turn is tried again with one click', {}, async ({ page, model, begin, button, ended, see }) => {
  model.script.push({ status: 400 }, { text: ['It worked this time.'] })
  await begin('Deploy it.')
  await ended(1)
  assert.equal(await page.getByRole('link', { name: 'Set a key' }).count(), 0)
  await button('Try again').click()
  await see('It worked this time.')
  assert.deepEqual([heard(model, 'Deploy it.').length, model.requests.at(-1).key], [1, `Bearer ${key}`])
})
