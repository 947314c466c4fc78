// Messages between dsh's form and the one that the pinned packages have.

/** @type {(content: any[] | string | undefined) => string} */
export const textOf = (content) =>
  typeof content === 'string' ? content : (content ?? []).map((block) => (block.type === 'text' ? block.text : '')).join('')

/** There, a tool's result is a block of a user's message. @type {(message: any) => any} */
export function toPlugin(message) {
  if (message.role !== 'tool') return message
  const { id, toolCallId, content, isError } = message
  const result = { type: 'tool-result', toolCallId, content, isError }
  return { id, role: 'user', content: [result], source: { kind: 'tool', callId: toolCallId } }
}

/** @type {(message: any) => any[]} */
export function fromPlugin({ id = crypto.randomUUID(), role, content, source = { kind: 'plugin' } }) {
  /** @type {any[]} */
  const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content
  const rest = blocks.filter((block) => block.type !== 'tool-result')
  const results = blocks
    .filter((block) => block.type === 'tool-result')
    .map(({ toolCallId, content, isError }) => ({ id, role: 'tool', source, toolCallId, content, isError }))
  return rest.length > 0 ? [...results, { id, role, source, content: rest }] : results
}
