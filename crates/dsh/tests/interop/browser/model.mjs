// A scripted model on loopback whose reply can be held in the middle.

import { once } from 'node:events'
import { createServer } from 'node:http'

/**
 * @typedef {object} Reply
 * @property {number} [status] An HTTP error, in place of all the rest.
 * @property {string} [thinking]
 * @property {(string | Promise<unknown>)[]} [text] Its pieces; it waits for each promise among them.
 * @property {[string, object][]} [calls]
 */

/** A subagent's prompt. It runs beside its parent, so it is answered apart from the script. */
export const ERRAND = 'Look for other integer divisions.'

/** @type {(name: string, input: object) => Reply} */
export const call = (name, input) => ({ calls: [[name, input]] })

/** @type {(command: string, more?: object) => Reply} */
export const bash = (command, more) => call('bash', { description: 'run', command, ...more })

/** @type {(a: string, b: string) => number} */
function sharedLength(a, b) {
  let length = 0
  while (length < a.length && a[length] === b[length]) length++
  return length
}

export async function startModel() {
  /** @type {Reply[]} */
  const script = []
  /** @type {{ key: unknown, body: any, prompt: string }[]} */
  const requests = []
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString())
    const prompt = JSON.stringify([body.tools, body.messages]).replace(/base64,[^"]*/g, '')
    const cached = Math.max(0, ...requests.map((earlier) => sharedLength(prompt, earlier.prompt))) >> 2
    const isSubagent = body.messages.some(({ content }) => JSON.stringify(content).includes(ERRAND))
    requests.push({ key: request.headers.authorization, body, prompt })
    const usage = { prompt_tokens: prompt.length >> 2, prompt_tokens_details: { cached_tokens: cached } }
    const reply = (isSubagent ? undefined : script.shift()) ?? { text: ['Done.'] }
    if (reply.status) return response.writeHead(reply.status).end('{"error":{"message":"No."}}')
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for await (const event of events(reply, usage, requests.length)) {
      response.write(`data: ${JSON.stringify(event)}\n\n`)
    }
    response.end('data: [DONE]\n\n')
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  return { url: `http://127.0.0.1:${server.address().port}`, script, requests }
}

/** @param {Reply} reply @param {object} usage @param {number} number */
async function* events(reply, usage, number) {
  const { thinking, text = [], calls = [] } = reply
  const delta = (/** @type {object} */ more) => ({ choices: [{ index: 0, delta: more }] })
  if (thinking) yield delta({ reasoning_content: thinking })
  for (const piece of text) {
    if (typeof piece === 'string') yield delta({ content: piece })
    else await piece
  }
  for (const [index, [name, input]] of calls.entries()) {
    const called = { name, arguments: JSON.stringify(input) }
    yield delta({ tool_calls: [{ index, id: `call-${number}-${index}`, function: called }] })
  }
  yield { choices: [{ delta: {}, finish_reason: calls.length ? 'tool_calls' : 'stop' }] }
  yield { choices: [], usage: { ...usage, completion_tokens: JSON.stringify(reply).length >> 2 } }
}
