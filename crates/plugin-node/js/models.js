// The real registry of models. dsh's providers appear in it, and its adapters in dsh.
import { LlmAdapter, LlmError, LlmRuntime } from '@deepseek-ai/dsh-llm'
import { PassThrough } from 'node:stream'
import { invocation, methods, notify, request } from './link.js'
import { fromPlugin, toPlugin } from './messages.js'
import { both, mirror, root } from './mirror.js'

/** The models of each of dsh's providers. @type {Record<string, string[]>} */
let served = {}
/** @type {any} */
let ours
/** The providers that plugins serve. @type {Set<string>} */
const theirs = new Set()
/** @type {Map<number, PassThrough>} */
const streams = new Map()
let lastStream = 0

methods['llm/chunk'] = ({ stream, chunk }) => void streams.get(stream)?.write(chunk)

class Harness extends LlmAdapter {
  /** @param {string} provider */
  listModels(provider) {
    return Promise.all(served[provider].map((id) => this.resolveModel(provider, id)))
  }

  /** @type {(provider: string, model: string) => Promise<object>} */
  async resolveModel(provider, model) {
    const { contextWindow, takesImages } = await request('llm/model', { provider, model })
    const efforts = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'].map((id) => ({ id, name: id }))
    const inputModalities = takesImages ? ['text', 'image'] : ['text']
    return { provider, id: model, name: model, inputModalities, context: { contextWindow }, reasoning: { efforts } }
  }

  /** @param {any} options */
  async *stream({ signal, sessionId, messages, ...settings }) {
    const agent = root.agents.get(sessionId) ?? root.agents.currentInitiator() ?? root.agents.roots().at(-1)
    if (!agent) throw new LlmError('a request to a model is logged in a session, and none is open', 'NO_SESSION')
    const [stream, chunks] = [++lastStream, new PassThrough({ objectMode: true })]
    streams.set(stream, chunks)
    const answer = request('llm/stream', { ...settings, session: agent.id, stream, messages: messages.flatMap(fromPlugin) }, signal)
    answer.catch(() => undefined).finally(() => streams.delete(stream) && chunks.end())
    let [index, block, hasCalls] = [-1, /** @type {any} */ (undefined), false]
    for await (const chunk of chunks) {
      if (chunk.type !== block?.type || chunk.type === 'tool-call') {
        if (block) yield { type: 'block-end', index, block }
        block = chunk.type === 'tool-call' ? chunk : { type: chunk.type, text: '' }
        yield { type: 'block-start', index: ++index, blockType: chunk.type }
      }
      hasCalls ||= chunk.type === 'tool-call'
      if (chunk.type === 'tool-call') yield { type: 'tool-call-delta', index, id: chunk.id, name: chunk.name, argumentsDelta: chunk.arguments }
      else yield { type: `${chunk.type}-delta`, index, text: ((block.text += chunk.text), chunk.text) }
    }
    if (block) yield { type: 'block-end', index, block }
    const { finish, usage } = await answer.catch((error) => Promise.reject(new LlmError(error.message, error.code ?? 'SERVER')))
    if (usage) yield { type: 'usage', usage }
    yield { type: 'finish', reason: { kind: finish === 'stop' && hasCalls ? 'tool-calls' : finish } }
  }
}

export async function learnProviders() {
  const all = await request('llm/providers', {})
  const ids = Object.keys(all).filter((id) => !theirs.has(id))
  if (String(ids) === String(Object.keys(served))) return
  served = Object.fromEntries(ids.map((id) => [id, all[id]]))
  if (ours) ours.replace(ids)
  else ours = root.llm.registerAdapter(ids, new Harness())
}

/** @type {(provider: string, wanted: string[]) => Promise<object>} */
async function describeModels(provider, wanted) {
  const ids = wanted.length > 0 ? wanted : (await root.llm.listModels(provider)).map((/** @type {any} */ it) => it.id)
  const describe = async (/** @type {string} */ id) => {
    const { context, defaultMaxTokens, inputModalities } = await root.llm.resolveModelInfo(provider, id)
    return [id, { contextWindow: context?.contextWindow, maxTokens: defaultMaxTokens, takesImages: inputModalities?.includes('image') }]
  }
  return Object.fromEntries(await Promise.all(ids.map(describe)))
}

/** @type {(asked: any, signal: AbortSignal) => Promise<object>} */
async function answer({ messages, system, ...settings }, signal) {
  const token = invocation.getStore()
  const send = (/** @type {object} */ chunk) => notify('chunk', { token, chunk })
  /** @type {Map<number, any>} */
  const calls = new Map()
  const streamed = new Set()
  for await (const chunk of root.llm.stream({ ...settings, ...(system && { system }), messages: messages.map(toPlugin), signal })) {
    const { type, index, block, usage, reason } = chunk
    if (type === 'text-delta' || type === 'reasoning-delta') {
      streamed.add(index)
      send(chunk)
    } else if (type === 'tool-call-delta') {
      const open = calls.get(index)
      calls.set(index, { type: 'tool-call', id: chunk.id, name: chunk.name ?? open?.name, arguments: (open?.arguments ?? '') + chunk.argumentsDelta })
    } else if (type === 'block-end') {
      if (block.type === 'tool-call') calls.set(index, block)
      else if (block.text && !streamed.has(index)) send(block)
    } else if (type === 'usage') {
      const counts = [usage.inputTokens, usage.outputTokens, usage.cacheReadTokens, usage.cacheWriteTokens]
      send({ ...usage, type, totalTokens: counts.reduce((sum, count) => sum + (count ?? 0), 0) })
    } else if (type === 'finish') {
      if (reason.failure) throw Object.assign(new Error(reason.failure.message), { code: reason.failure.code })
      calls.forEach(send)
      return { finish: reason.kind }
    }
  }
  throw Object.assign(new Error('the adapter has ended before its reply'), { code: 'TRANSPORT' })
}

/** @type {(ctx: any, provider: string) => () => void} */
function serve(ctx, provider) {
  theirs.add(provider)
  /** @type {import('./mirror.js').Handler} */
  const handler = (asked, _, signal) => {
    if (asked.describe) return describeModels(provider, asked.describe)
    const agent = root.agents.get(asked.sessionId)
    return agent ? root.agents.withInitiator(agent, () => answer(asked, signal)) : answer(asked, signal)
  }
  return mirror(ctx, { kind: 'adapter', provider, describes: true }, handler)
}

export class Models extends LlmRuntime {
  /** @type {(providers: string[], adapter: any) => any} */
  registerAdapter(providers, adapter) {
    const [handle, ctx] = [super.registerAdapter(providers, adapter), this.ctx]
    if (adapter instanceof Harness) return handle
    let undo = both(...providers.map((id) => serve(ctx, id)))
    const replace = (/** @type {string[]} */ ids) => {
      handle.replace(ids)
      undo()
      undo = both(...ids.map((id) => serve(ctx, id)))
    }
    return Object.assign(both(handle, () => undo()), { replace })
  }
}
