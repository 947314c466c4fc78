// The real registries of tools and commands, with each entry mirrored. dsh's pipeline runs the calls.
import { CommandRuntime } from '@deepseek-ai/dsh-commands'
import { ToolRuntime } from '@deepseek-ai/dsh-tools'
import { describe, invocation, request } from './link.js'
import { textOf } from './messages.js'
import { both, mirror } from './mirror.js'

/** @type {(call: any, agent: any, signal: AbortSignal) => any} */
export const execution = ({ callId, name, arguments: given }, agent, signal) => ({
  callId,
  rootCallId: callId,
  name,
  arguments: given,
  agent,
  signal,
  token: Symbol(callId),
})

/** @type {(tool: any) => import('./mirror.js').Handler} */
const running = (tool) => async (call, agent, signal) => {
  const answer = { contexts: /** @type {string[]} */ ([]), concludesTurn: false }
  const exec = {
    ...execution(call, agent, signal),
    deferContext: (/** @type {any} */ message) => answer.contexts.push(textOf(message.content)),
    concludeTurn: () => (answer.concludesTurn = true),
  }
  const value = await tool.execute(call.arguments, exec)
  const content = tool.output.render(call.arguments, value)
  return { ...answer, value, content: tool.finalizeContent?.(exec, { isError: false, value, content }) ?? content }
}

export class Tools extends ToolRuntime {
  /** @param {any} tool */
  register(tool) {
    const { name, description, parameters, timeoutMs } = tool
    return both(super.register(tool), mirror(this.ctx, { kind: 'tool', name, description, parameters, timeoutMs }, running(tool)))
  }

  /** @param {(execution: any) => string | undefined} guard */
  guard(guard) {
    return mirror(this.ctx, { kind: 'guard' }, (call, agent, signal) => guard(execution(call, agent, signal)))
  }

  /** @param {{ allow?: string[], deny?: string[] }} filter */
  restrict({ allow, deny }) {
    return this.guard(({ name }) => (deny?.includes(name) || allow?.includes(name) === false ? `a plugin has turned \`${name}\` off` : undefined))
  }

  /** A call from a tool passes dsh's policy like any other. @param {any} call */
  async execute({ name, arguments: given, signal }) {
    try {
      const value = await request('tools/call', { token: invocation.getStore() ?? 0, name, arguments: given }, signal)
      return { isError: false, value, content: [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }] }
    } catch (error) {
      return { isError: true, error: { message: describe(error) }, content: [{ type: 'text', text: describe(error) }] }
    }
  }
}

export class Commands extends CommandRuntime {
  /** @param {any} command */
  register(command) {
    const spec = { kind: 'command', name: command.name, description: command.description, hint: command.input?.hint }
    /** @type {import('./mirror.js').Handler} */
    const run = async (input, agent, signal) => {
      const rawInput = input.arguments && ` ${input.arguments}`
      const { kind, text } = await command.handler({ commandId: crypto.randomUUID(), agent, rawInput, attachments: [], signal })
      if (kind === 'error') throw new Error(text)
      return text
    }
    return both(super.register(command), mirror(this.ctx, spec, run))
  }
}
