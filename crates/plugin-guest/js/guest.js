// Gives a script its `ctx`, on top of the plugin protocol. `dsh.d.ts` describes it.

import { notify, request, serve } from 'dsh:rpc'

/** @typedef {import('dsh').Context} Context */
/** @typedef {import('dsh').Exec & { token: number }} Exec */
/** @typedef {(input: any, exec: Exec) => unknown} Handler */

/** @type {Map<string, Handler>} */
const handlers = new Map()
/** @type {Set<() => unknown>} */
const undos = new Set()
let lastId = 0

/** @type {(what: object, handler?: Handler) => () => void} */
function register(what, handler) {
  const id = String(++lastId)
  if (handler) handlers.set(id, handler)
  notify('register', { id, ...what })
  return () => {
    handlers.delete(id)
    notify('unregister', { id })
  }
}

/** @type {Context['effect']} */
function effect(start) {
  const undo = start()
  const dispose = () => (undos.delete(dispose) && typeof undo === 'function' ? undo() : undefined)
  undos.add(dispose)
  return dispose
}

/** @type {(exec?: import('dsh').Exec) => number | undefined} */
const tokenOf = (exec) => /** @type {Exec | undefined} */ (exec)?.token

/** @type {import('dsh').Services} */
const services = {
  tools: {
    register(tool) {
      const { name, description = '', parameters = { type: 'object', properties: {} }, readOnly, touches, timeoutMs } = tool
      return register({ kind: 'tool', name, description, parameters, readOnly, touches, timeoutMs }, async (call, exec) => {
        const value = await tool.execute(call.arguments, exec)
        return { value, content: tool.output?.render?.(call.arguments, value) }
      })
    },
    guard: (guard) => register({ kind: 'guard' }, guard),
    call: (name, args, exec) => request('tools/call', { token: tokenOf(exec), name, arguments: args }),
  },
  commands: {
    register: ({ name, hint, description, handler }) =>
      register({ kind: 'command', name, hint, description }, (input, exec) => handler(input.arguments, exec)),
  },
  systemPrompt: { section: ({ name, text }) => register({ kind: 'section', name, text }) },
  llm: {
    registerAdapter(providers, adapter) {
      /** @type {(input: any, exec: Exec) => Promise<unknown>} */
      const stream = async (input, { token, signal }) => {
        for await (const chunk of adapter.stream(input)) {
          if (signal.aborted) break
          if (chunk.type === 'finish') return { finish: chunk.reason }
          notify('chunk', { token, chunk })
        }
      }
      const { contextWindow } = adapter
      const all = [providers].flat().map((provider) => register({ kind: 'adapter', provider, contextWindow }, stream))
      return () => all.forEach((dispose) => dispose())
    },
  },
  ui: {
    register: ({ place, name, title, render }) => register({ kind: 'ui', place, name, title }, render),
    card: ({ tool, render }) => register({ kind: 'card', tool }, render),
  },
  storage: {
    get: async (key) => (await request('storage/get', { key })) ?? undefined,
    set: (key, value) => request('storage/set', { key, value }),
  },
  fs: {
    read: (path, exec) => request('fs/read', { token: tokenOf(exec), path }),
    write: (path, text, exec) => request('fs/write', { token: tokenOf(exec), path, text }),
  },
  process: { run: (command, options, exec) => request('process/run', { ...options, token: tokenOf(exec), command }) },
}

/** @type {(available: string[]) => Context} */
const contextWith = (available) => ({
  ...services,
  get: (name) => (available.includes(name) ? services[name] : undefined),
  effect,
  on: (/** @type {string} */ event, /** @type {Function} */ listener) =>
    register({ kind: 'listener', event }, (input, exec) =>
      listener({ ...exec, ...input }, () => request('next', { token: exec.token })),
    ),
  setTimeout(run, ms) {
    const id = setTimeout(run, ms)
    return () => clearTimeout(id)
  },
  setInterval(run, ms) {
    const id = setInterval(run, ms)
    return () => clearInterval(id)
  },
  logger: console,
})

/** @type {(parameters: Record<string, any>) => object} */
function schemaOf(parameters) {
  const entries = Object.entries(parameters)
  const properties = entries.map(([name, parameter]) => [name, { ...parameter, required: undefined }])
  const required = entries.filter(([, parameter]) => parameter.required).map(([name]) => name)
  return { type: 'object', properties: Object.fromEntries(properties), required }
}

/** @type {typeof import('dsh').defineTool} */
export const defineTool = (tool) => ({ ...tool, parameters: schemaOf(tool.parameters ?? {}) })

/** @type {(module: any, hello: { config: unknown, services: string[] }) => Promise<void>} */
async function start(module, hello) {
  const plugin = typeof module.default === 'function' ? { apply: module.default } : (module.default ?? module)
  if (typeof plugin.apply !== 'function') throw new Error('the file must export a function `apply(ctx, config)`')
  const needs = Array.isArray(plugin.inject) ? plugin.inject : (plugin.inject?.required ?? [])
  const missing = needs.find((/** @type {string} */ name) => !hello.services.includes(name))
  if (missing) throw new Error(`it injects \`${missing}\`, and the services are ${hello.services.join(', ')}`)
  await plugin.apply(contextWith(hello.services), hello.config)
}

async function stop() {
  for (const dispose of [...undos].reverse()) {
    try {
      await dispose()
    } catch (error) {
      console.error(error)
    }
  }
}

/** Serves the plugin that `load` imports. @param {() => Promise<unknown>} load */
export function host(load) {
  serve(async (method, params, signal) => {
    if (method === 'initialize') return start(await load(), params)
    if (method === 'shutdown') return stop()
    const { id, token, session, input } = params
    /** @type {(when: string) => (text: string) => Promise<void>} */
    const say = (when) => (text) => request('agent/say', { token, when, text })
    const agent = { inject: say('inject'), steer: say('steer'), followup: say('followup') }
    const handler = handlers.get(id)
    if (!handler) throw new Error('the handler has been disposed of')
    return handler(input, { token, session, signal, agent })
  })
}
