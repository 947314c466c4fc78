// Hands dsh's events to the listeners of one row.
import { Context } from '@deepseek-ai/cordis'
import { scopeTarget } from '@deepseek-ai/dsh-scope'
import { textOf } from './messages.js'
import { mirrorOnce, root, ROW } from './mirror.js'
import { execution } from './tools.js'

/** @typedef {(row: string | undefined) => import('./mirror.js').Handler} Bridge */

/** The events of DeepSeek Harness that dsh does not have. A plugin may count on the first four to enforce something. */
export const LACKING = [
  'tools/execute',
  'fs/write-intent',
  'fs/edit-intent',
  'agent/request',
  'agent/request-error',
  'approval/request',
  'agent/inbox/inserted',
  'agent/inbox/claimed',
  'agent/inbox/discarded',
  'llm/stream',
  'subagent/start',
  'subagent/end',
]
export const ENFORCING = LACKING.slice(0, 4)

/** The events that each row listens for. @type {Map<string | undefined, Set<string>>} */
export const heard = new Map()
/** Lets a frequent event go unsent, since sending takes time even if nobody listens. @type {(name: string) => boolean} */
export const isHeard = (name) => [...heard.values()].some((names) => names.has(name))

/** What `this` is for the listeners of `row` that `agent` can see. @type {(row: string | undefined, agent: any) => object} */
const carrier = (row, agent) => scopeTarget({ [Context.filter]: (/** @type {any} */ ctx) => ctx[ROW] === row }, agent)

/** @type {(result: any) => object} */
const outcome = ({ content, value, isError }) => (isError ? { isError, content, error: { message: textOf(content) } } : { isError, content, value })

/** @type {Bridge} */
const preExecute = (row) => (call, agent, signal) =>
  root.waterfall(carrier(row, agent), 'tools/pre-execute', execution(call, agent, signal), async () => ({ kind: 'allow' }))

/** @type {Bridge} */
const postExecute = (row) => async (call, agent, signal) => {
  const [exec, accept] = [execution(call, agent, signal), async () => ({ kind: 'accept' })]
  const decision = await root.waterfall(carrier(row, agent), 'tools/post-execute', exec, outcome(call.result), accept)
  if (decision.kind === 'block') return { kind: 'block', reason: textOf(decision.feedback) }
  const { value, additionalContexts = [] } = decision
  const render = () => root.tools.get(call.name, agent)?.output.render(call.arguments, value) ?? [{ type: 'text', text: JSON.stringify(value) }]
  const contexts = additionalContexts.map((/** @type {any} */ it) => textOf(it.content))
  return { contexts, value, content: value === undefined ? decision.content : render() }
}

/** @type {Bridge} */
const result = (row) => async (call, agent, signal) => {
  const [exec, path] = [execution(call, agent, signal), call.arguments.file_path]
  root.emit(carrier(row, agent), 'tools/result', exec, outcome(call.result))
  if (typeof path !== 'string' || call.result.isError || !heard.get(row)?.has('fs/observed')) return
  const target = await root.fs.resolve(path, { cwd: agent.session.header.cwd })
  const version = (await root.fs.stat(target))?.version
  root.emit(carrier(row, agent), 'fs/observed', target, version ? { kind: 'present', version } : { kind: 'absent' }, exec)
}

/** @type {Bridge} */
const preStep = (row) => async ({ input }, agent, signal) => {
  const payload = { agent, messages: input, turn: agent.at.turn, step: agent.at.step + 1, signal }
  const enter = async () => ({ kind: 'enter', messages: payload.messages })
  const { kind, messages } = await root.waterfall(carrier(row, agent), 'agent/pre-step', payload, enter)
  return kind === 'reject' ? { kind } : { messages }
}

/** @type {Bridge} */
const turnStopping = (row) => async (_, agent, signal) => {
  await root.serial(carrier(row, agent), 'agent/turn-stopping', { agent, turn: agent.at.turn, signal })
}

/** By the event here: dsh's event, and the way from there to here. @type {Record<string, [string, Bridge]>} */
const BRIDGES = {
  'tools/pre-execute': ['tools/pre-execute', preExecute],
  'tools/post-execute': ['tools/post-execute', postExecute],
  'tools/result': ['tools/result', result],
  'fs/observed': ['tools/result', result],
  'agent/pre-step': ['agent/pre-step', preStep],
  'agent/turn-stopping': ['agent/turn-stopping', turnStopping],
}

export function bridgeEvents() {
  /** @type {(this: any, name: string) => void} */
  function note(name) {
    heard.set(this[ROW], (heard.get(this[ROW]) ?? new Set()).add(name))
    if (!Object.hasOwn(BRIDGES, name)) return
    const [event, bridge] = BRIDGES[name]
    mirrorOnce(this, { kind: 'listener', event }, bridge)
  }
  root.on('internal/listener', note, { global: true })
}
