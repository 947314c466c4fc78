// The module `dsh:rpc`: JSON-RPC with the host, and the timers. The host calls the last three exports.

/** @type {(line: string) => void} */
const sendLine = Reflect.get(globalThis, '__send')
Reflect.deleteProperty(globalThis, '__send')
// Taken now, so that a program that replaces them confuses only itself.
const { parse, stringify } = JSON

/** @typedef {{ aborted: boolean }} Signal */
/** @typedef {(method: string, params: any, signal: Signal) => unknown} Handler */

/** @type {Map<number, { resolve: (value: any) => void, reject: (error: Error) => void }>} */
const waiting = new Map()
/** @type {Map<unknown, Signal>} */
const running = new Map()
/** @type {Map<number, { at: number, every: number | undefined, run: () => void }>} */
const timers = new Map()
/** @type {Handler | undefined} */
let handler
let lastId = 0

/** @param {object} message */
const send = (message) => sendLine(stringify(Object.assign(Object.create(null), { jsonrpc: '2.0' }, message)))

/** @type {(method: string, params: unknown) => void} */
export const notify = (method, params) => send({ method, params })

/** @type {(method: string, params: unknown) => Promise<any>} */
export const request = (method, params) =>
  new Promise((resolve, reject) => {
    send({ id: ++lastId, method, params })
    waiting.set(lastId, { resolve, reject })
  })

/** How many requests and timers could yet make the program go on. */
export const pending = () => waiting.size + timers.size

/** @param {Handler} handle */
export function serve(handle) {
  handler = handle
}

/** A value as text; an error with where it was thrown. @type {(value: unknown, indent?: number) => string} */
export function describe(value, indent) {
  if (value instanceof Error) {
    const frames = String(value.stack ?? '').split('\n').filter((frame) => /:\d/.test(frame) && !frame.includes('dsh:'))
    return [`${value.name}: ${value.message}`, ...frames.slice(0, 5)].join('\n')
  }
  try {
    return typeof value === 'object' ? stringify(value, undefined, indent) : String(value)
  } catch {
    return String(value)
  }
}

/** @param {string} line */
export function receive(line) {
  const { id, method, params, result, error } = parse(line)
  if (method === '$/cancelRequest') {
    Object.assign(running.get(params.id) ?? {}, { aborted: true })
  } else if (method !== undefined) {
    answer(id, method, params)
  } else {
    const waiter = waiting.get(id)
    waiting.delete(id)
    if (error) waiter?.reject(Object.assign(new Error(error.message), error.data))
    else waiter?.resolve(result)
  }
}

/** @type {(id: unknown, method: string, params: unknown) => Promise<void>} */
async function answer(id, method, params) {
  const signal = { aborted: false }
  running.set(id, signal)
  try {
    send({ id, result: (await handler?.(method, params, signal)) ?? null })
  } catch (/** @type {any} */ error) {
    send({ id, error: { code: -32603, message: describe(error), data: { code: error?.code } } })
  } finally {
    running.delete(id)
  }
}

/** Runs the timers that are due. */
export function tick() {
  const now = Date.now()
  for (const [id, timer] of [...timers].filter(([, { at }]) => at <= now).sort((a, b) => a[1].at - b[1].at)) {
    if (!timers.has(id)) continue
    if (timer.every === undefined) timers.delete(id)
    else timer.at = now + timer.every
    try {
      timer.run()
    } catch (error) {
      console.error(error)
    }
  }
}

/** The milliseconds until a timer is due. @type {() => number | undefined} */
export function nextTimer() {
  const next = [...timers.values()].reduce((soonest, { at }) => Math.min(soonest, at), Infinity)
  return timers.size > 0 ? Math.max(0, next - Date.now()) : undefined
}

/** @type {(repeats: boolean) => (run: (...args: unknown[]) => void, ms?: number, ...args: unknown[]) => number} */
const schedule = (repeats) => (run, ms, ...args) => {
  const delay = Math.max(1, Number(ms) || 0)
  timers.set(++lastId, { at: Date.now() + delay, every: repeats ? delay : undefined, run: () => run(...args) })
  return lastId
}

/** @param {number} id */
const clear = (id) => void timers.delete(id)

/** @type {(level: string) => (...values: unknown[]) => void} */
const log = (level) => (...values) => notify('log', { level, text: values.map((value) => describe(value)).join(' ') })

Object.assign(globalThis, {
  setTimeout: schedule(false),
  setInterval: schedule(true),
  clearTimeout: clear,
  clearInterval: clear,
  console: { log: log('info'), info: log('info'), debug: log('info'), warn: log('warn'), error: log('warn') },
})
