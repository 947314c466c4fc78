// A replica of each open session and its agent. dsh updates it before it calls a plugin.
import { Service } from '@deepseek-ai/cordis'
import { emitAgentEvent } from '@deepseek-ai/dsh-agent'
import { createScope, scopeTarget } from '@deepseek-ai/dsh-scope'
import { isHeard } from './events.js'
import { deferred, describe, methods, request, warn } from './link.js'
import { textOf, toPlugin } from './messages.js'
import { root, settled } from './mirror.js'
import { learnProviders } from './models.js'

/** @type {Map<string, Agent>} */
const agents = new Map()

/** @type {(method: string, params: object) => void} */
const tell = (method, params) => void request(method, params).catch((error) => warn(undefined, describe(error)))

class Session {
  /** @type {any[]} */
  events = []
  /** The numbers of the events that the model sees. */
  surface = { nodes: /** @type {number[]} */ ([]) }
  firstLiveSeq = 0
  /** @type {any} */
  lastHeader

  /** @param {any} header */
  constructor(header) {
    this.id = header.id
    this.header = { version: 0, ...header, ...(header.parentSession && { origin: 'subagent', delegationDepth: 1 }) }
  }

  get seq() {
    return this.events.length
  }

  requestHeader() {
    return this.lastHeader
  }

  deriveMessages() {
    return this.surface.nodes.map((seq) => this.events[seq].data).map((data) => data.message ?? data)
  }

  /** @type {(type: string, data: unknown) => object} */
  append(type, data) {
    tell('session/append', { session: this.id, type, data })
    return { type, data, seq: this.seq, time: Date.now() }
  }

  /** @param {any} event */
  take(event) {
    const { type, data, surfaceOp } = event
    if (type === 'plugin/event') Object.assign(event, data)
    if (type === 'request/header') this.lastHeader = data.header
    if (type === 'tool/result') data.message = toPlugin(data.message)
    const { nodes } = this.surface
    if (surfaceOp && type !== 'system/message') {
      const [start, end] = [surfaceOp.startSeq, surfaceOp.endSeq].map((seq) => (seq === undefined ? -1 : nodes.indexOf(seq)))
      if (start >= 0 && end >= start) nodes.splice(start, end - start + 1, this.seq)
      else nodes.push(this.seq)
    }
    this.events.push(event)
  }
}

class Agent {
  status = 'idle'
  at = { turn: 0, step: 0 }
  idle = deferred()
  /** @type {(() => void) | undefined} */
  leave

  /** @param {any} opened */
  constructor({ header, isResumed }) {
    this.id = header.id
    this.session = new Session(header)
    this.source = isResumed ? 'resume' : 'startup'
    this.scope = createScope(root.get('agentScopes').ctx, this)
    this.ctx = this.scope.ctx.extend({ agent: this })
  }

  get options() {
    return { ...this.session.requestHeader()?.config }
  }

  /** @type {(when: string) => (message: any) => void} */
  saying = (when) => (message) => tell('agent/say', { session: this.id, when, text: textOf(message.content ?? message) })
  inject = this.saying('inject')
  steer = this.saying('steer')
  followup = this.saying('followup')

  /** @type {(message: any, target: string, wakes: boolean) => void} */
  send(message, target, wakes) {
    this.saying(target === 'next-turn' ? 'followup' : wakes ? 'steer' : 'inject')(message)
  }

  cancel() {
    tell('agent/cancel', { session: this.id })
  }

  async whenIdle() {
    if (this.status !== 'idle') await this.idle.promise
  }

  /** @param {any} event */
  take(event) {
    const { type, data } = event
    this.session.take(event)
    if (type === 'turn/start' || type === 'step/start') this.at = { step: 0, ...data }
    const status = { 'turn/start': 'running', 'turn/end': 'idle' }[/** @type {string} */ (type)]
    this.status = status ?? this.status
    if (!this.leave) return
    if (isHeard('session/event')) root.parallel(scopeTarget(this.session, this), 'session/event', this.session, event).catch(complain)
    if (status) emitAgentEvent(root, this, 'agent/status', { status })
    if (type !== 'turn/end') return
    if (data.reason.error) emitAgentEvent(root, this, 'agent/error', { ...this.at, error: data.reason.error })
    this.idle.resolve(undefined)
    this.idle = deferred()
  }
}

/** @type {(error: any) => void} */
const complain = (error) => warn(undefined, `a listener has failed: ${describe(error.errors?.[0] ?? error)}`)

export class Sessions extends Service {
  /** @param {any} ctx */
  constructor(ctx) {
    super(ctx, 'sessions')
  }

  /** @param {string} id */
  get(id) {
    return agents.get(id)?.session
  }

  list() {
    return [...agents.values()].map((agent) => agent.session)
  }
}

methods['session/opened'] = (opened) => void agents.set(opened.header.id, new Agent(opened))

methods['session/events'] = ({ id, events }) => {
  for (const event of events) agents.get(id)?.take(event)
}

methods['session/ready'] = async ({ id }) => {
  const agent = agents.get(id)
  if (!agent) return
  const { session, source } = agent
  session.firstLiveSeq = session.seq
  agent.leave = root.agents.enter(agent, root.agents.get(session.header.parentSession))
  root.parallel(scopeTarget(session, agent), 'session/created', session).catch(complain)
  root.agents.announce(agent)
  emitAgentEvent(root, agent, 'agent/session-start', { source })
  await learnProviders()
  await settled()
}

methods['session/closed'] = async ({ id }) => {
  const agent = agents.get(id)
  if (!agent) return
  agents.delete(id)
  agent.leave?.()
  root.parallel(scopeTarget(agent.session, agent), 'session/disposed', agent.session).catch(complain)
  await agent.scope.dispose()
}
