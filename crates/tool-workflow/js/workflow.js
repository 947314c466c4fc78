import { notify, pending, request } from 'dsh:rpc'

const STALL_CHECK_MS = 1000

/** @typedef {(previous: unknown, item: unknown, index: number) => unknown} Stage */

/** @param {unknown} args */
export default function prepare(args) {
  Object.assign(globalThis, {
    args,
    log: console.log,
    phase: (/** @type {string} */ title) => notify('phase', { title: String(title) }),
    agent: (/** @type {string} */ prompt, options = {}) => request('agent', { ...options, prompt }),
    parallel: (/** @type {(() => unknown)[]} */ thunks) => Promise.all(thunks.map((thunk) => thunk())),
    pipeline: (/** @type {unknown[]} */ items, /** @type {Stage[]} */ ...stages) =>
      Promise.all(
        items.map(async (item, index) => {
          let value = item
          for (const stage of stages) value = await stage(value, item, index)
          return value
        }),
      ),
  })
  return new Promise((_, reject) => {
    // A timer fires only once all that can run has run, and this one counts itself.
    const check = () => pending() <= 1 && reject(new Error('it waits for something that no agent or timer will bring'))
    setInterval(check, STALL_CHECK_MS)
  })
}
