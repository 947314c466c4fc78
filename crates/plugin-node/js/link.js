// The plugin protocol: JSON-RPC on the standard input and output.
import { AsyncLocalStorage } from 'node:async_hooks'
import { createInterface } from 'node:readline'

/** @typedef {(params: any, signal: AbortSignal) => unknown} Method */

const write = process.stdout.write.bind(process.stdout)
// What a plugin prints must not be taken for a message.
process.stdout.write = process.stderr.write.bind(process.stderr)

/** What dsh may ask for or tell. @type {Record<string, Method>} */
export const methods = { ping: () => null }
/** The token of the invocation that the running code belongs to. @type {AsyncLocalStorage<number>} */
export const invocation = new AsyncLocalStorage()

/** @type {Map<number, PromiseWithResolvers<any>>} */
const waiting = new Map()
/** @type {Map<number, AbortController>} */
const running = new Map()
/** For notifications, which have no id to be cancelled by. */
const UNCANCELLED = new AbortController()
let lastId = 0

/** @returns {PromiseWithResolvers<any>} */
export function deferred() {
  const parts = /** @type {any} */ ({})
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }))
  return parts
}

/** @param {object} message */
function send(message) {
  write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
}

/** @type {(method: string, params: object) => void} */
export const notify = (method, params) => send({ method, params })

/** @type {(error: any) => string} */
export const describe = (error) => String(error?.message ?? error)

/** @type {(row: string | undefined, text: string) => void} */
export const warn = (row, text) => notify('log', { level: 'warn', row, text })

/** @type {(method: string, params: object, signal?: AbortSignal) => Promise<any>} */
export function request(method, params, signal) {
  const [id, answer] = [++lastId, deferred()]
  const cancel = () => {
    notify('$/cancelRequest', { id })
    answer.reject(signal?.reason)
  }
  waiting.set(id, answer)
  send({ id, method, params })
  if (signal?.aborted) cancel()
  signal?.addEventListener('abort', cancel)
  return answer.promise.finally(() => {
    waiting.delete(id)
    signal?.removeEventListener('abort', cancel)
  })
}

/** @param {any} message */
async function receive({ id, method, params, result, error }) {
  if (!method) {
    if (!error) return waiting.get(id)?.resolve(result)
    return waiting.get(id)?.reject(Object.assign(new Error(error.message), { code: error.data?.code }))
  }
  if (method === '$/cancelRequest') return running.get(params.id)?.abort()
  const controller = id === undefined ? UNCANCELLED : new AbortController()
  running.set(id, controller)
  try {
    const answer = await methods[method]?.(params, controller.signal)
    if (id !== undefined) send({ id, result: answer ?? null })
  } catch (/** @type {any} */ fault) {
    const code = typeof fault?.code === 'string' ? fault.code : undefined
    if (id === undefined) warn(undefined, describe(fault))
    else send({ id, error: { code: -32603, message: describe(fault), data: { code } } })
  } finally {
    running.delete(id)
  }
}

export function listen() {
  // One plugin's stray error must not take the others down.
  for (const event of ['uncaughtException', 'unhandledRejection']) {
    process.on(event, (error) => warn(undefined, `a plugin has thrown: ${describe(error)}`))
  }
  createInterface({ input: process.stdin })
    .on('line', (line) => receive(JSON.parse(line)))
    .on('close', () => process.exit())
}
