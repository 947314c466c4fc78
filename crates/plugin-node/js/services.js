// Mounts the services that plugins can inject.
import { Service } from '@deepseek-ai/cordis'
import Timer from '@deepseek-ai/cordis-plugin-timer'
import Agents from '@deepseek-ai/dsh-agent'
import { AttachmentStore } from '@deepseek-ai/dsh-attachment'
import Files from '@deepseek-ai/dsh-fs-local'
import Typert from '@deepseek-ai/dsh-typert-registry'
import { Sessions } from './agents.js'
import { describe, request } from './link.js'
import { textOf } from './messages.js'
import { root } from './mirror.js'
import { Models } from './models.js'
import { Prompt, Skills } from './prompt.js'
import { Credentials, Settings } from './settings.js'
import { Commands, Tools } from './tools.js'
import { Web, WebServer } from './web.js'

const MAX_IMAGE_BYTES = 20 * 1024 * 1024

class Attachments extends AttachmentStore {
  imageLimits = {
    maxImageBytes: MAX_IMAGE_BYTES,
    maxImagesPerMessage: 20,
    maxMessageImageBytes: 5 * MAX_IMAGE_BYTES,
    maxImagePixels: 100_000_000,
    maxImageDimension: 10_000,
    mediaTypes: ['image/png', 'image/jpeg', 'image/webp', 'image/gif'],
  }

  /** @param {any} image */
  async validateImage(image) {
    await this.saveImage(image)
  }

  /** @param {{ data: Uint8Array }} image */
  async saveImage({ data }) {
    if (data.length > MAX_IMAGE_BYTES) throw new Error(`an image may have ${MAX_IMAGE_BYTES} bytes`)
    return request('attachment/store', { data: Buffer.from(data).toString('base64') })
  }

  /** @param {object} ref */
  async readImage(ref) {
    return { ref, data: Buffer.from(await request('attachment/load', ref), 'base64') }
  }
}

class Subagents extends Service {
  /** @param {any} ctx */
  constructor(ctx) {
    super(ctx, 'subagents')
  }

  list() {
    return ['spawn']
  }

  /** @param {string} name */
  getProvider(name) {
    const capabilities = { outputSchema: true, depthLimit: true, toolFilter: false, persona: true }
    return name === 'spawn' ? { name, capabilities, inheritsParentContext: false } : undefined
  }

  /** @type {(provider: string, asked: any) => Promise<object>} */
  async start(provider, { parent, label, prompt, persona, agentOptions, outputSchema, toolFilter, signal }) {
    if (!this.getProvider(provider) || toolFilter) throw new Error('dsh gives plugins only the subagent provider `spawn`, with no `toolFilter`')
    const stop = new AbortController()
    const ended = AbortSignal.any([stop.signal, signal].filter(Boolean))
    const task = { ...agentOptions, session: parent.id, label, schema: outputSchema, prompt: [persona, textOf(prompt)].filter(Boolean).join('\n\n') }
    const result = request('subagent/ask', task, ended).then(
      ({ text, value }) => ({ output: [{ type: 'text', text }], structured: value ?? undefined, stopReason: 'completed' }),
      (error) => ({ output: [], diagnostic: describe(error), stopReason: ended.aborted ? 'aborted' : 'error' }),
    )
    return { id: crypto.randomUUID(), result, dispose: async () => stop.abort() }
  }
}

/** @param {{ settings: object }} config */
export async function mountServices({ settings }) {
  await root.plugin(Prompt, { includeHarnessIdentity: false })
  await root.plugin(Settings, settings)
  const others = [Timer, Typert, Tools, Commands, Skills, Agents, Sessions, Models, Web, WebServer, Files, Attachments, Subagents, Credentials]
  await Promise.all(others.map((service) => root.plugin(service)))
  // Plugins check a request's host against this, which dsh's own door has done already.
  root.provide('webRuntime', { trustedHosts: [] })
  // An agent's context can use what its parent has injected.
  const inject = ['tools', 'commands', 'skills', 'systemPrompt', 'llm', 'fs', 'agents', 'timer']
  await root.inject(inject, (/** @type {any} */ ctx) => void ctx.provide('agentScopes', { ctx }))
}
