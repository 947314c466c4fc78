// Repeats in dsh what a plugin has registered here.
import { Context, symbols } from '@deepseek-ai/cordis'
import { scopeOf } from '@deepseek-ai/dsh-scope'
import { describe, invocation, methods, notify, request, warn } from './link.js'

/** @typedef {(input: any, agent: any, signal: AbortSignal) => unknown} Handler */

export const root = new Context()
/** The key under which a context has the id of its row. */
export const ROW = Symbol('row')
/** What is registered now, by id. @type {Map<string, { row?: string, spec: any, handler?: Handler }>} */
export const registered = new Map()
/** Takes the refusals of each row that is starting. @type {Map<string | undefined, string[]>} */
export const refusals = new Map()
/** @type {Set<Promise<unknown>>} */
const unanswered = new Set()
let lastId = 0
/** The registry of agents, without the proxies that each use of a service would build. @type {any} */
let agents

/**
 * Registers `spec` for as long as `ctx` lives, or until the result is called.
 * @type {(ctx: any, spec: any, handler?: Handler) => () => void}
 */
export function mirror(ctx, spec, handler) {
  const [id, row] = [String(++lastId), ctx[ROW]]
  return ctx.effect(() => {
    registered.set(id, { row, spec, handler })
    const answer = request('register', { id, row, session: scopeOf(ctx)?.id, ...spec })
      .catch((error) => refusals.get(row)?.push(describe(error)) ?? warn(row, describe(error)))
      .finally(() => unanswered.delete(answer))
    unanswered.add(answer)
    return () => {
      registered.delete(id)
      notify('unregister', { id })
    }
  })
}

/**
 * Registers `spec` for all sessions of `ctx`'s row, unless the row has it already.
 * @type {(ctx: any, spec: any, handler: (row: string | undefined) => Handler) => void}
 */
export function mirrorOnce(ctx, spec, handler) {
  const [row, key] = [ctx[ROW], JSON.stringify(spec)]
  if ([...registered.values()].some((it) => it.row === row && JSON.stringify(it.spec) === key)) return
  mirror(owners.get(row) ?? root, spec, handler(row))
}

/** The context that lasts as long as each row. @type {Map<string | undefined, any>} */
export const owners = new Map()

/** @type {(...undos: (() => unknown)[]) => () => void} */
export const both = (...undos) => () => undos.forEach((undo) => undo())

/** Waits for what plugins do at once, and for dsh to have taken it in. */
export async function settled() {
  do await new Promise(setImmediate).then(() => Promise.all(unanswered))
  while (unanswered.size > 0)
}

methods.invoke = ({ id, token, session, input }, signal) => {
  agents ??= root.agents[symbols.original]
  const [agent, handler] = [session && agents.get(session.id), registered.get(id)?.handler]
  if (!handler) throw new Error('the plugin has been unloaded')
  const run = () => invocation.run(token, () => handler(input, agent, signal))
  return agent ? agents.withInitiator(agent, run) : run()
}
