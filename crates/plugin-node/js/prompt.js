// The real registries of the system prompt and of skills, read for dsh when it asks.
import { assembleContextFor } from '@deepseek-ai/dsh-agent'
import { SkillRegistry } from '@deepseek-ai/dsh-skill'
import { renderContextSnapshot, renderPrompt, SystemPrompt } from '@deepseek-ai/dsh-system-prompt'
import { mirrorOnce, root, ROW } from './mirror.js'

/** The row of each section and context, by name. @type {Map<string, string | undefined>} */
const authors = new Map()

/** @type {import('./events.js').Bridge} */
const assembling = (row) => async (_, agent, signal) => {
  const all = await root.systemPrompt.assemble(assembleContextFor(agent, signal))
  const isOwn = (/** @type {any} */ { name }) => authors.has(name) && authors.get(name) === row
  const own = { ...all, sections: all.sections.filter(isOwn), contexts: all.contexts.filter(isOwn) }
  return { text: renderPrompt(own), context: renderContextSnapshot(own) }
}

/** @type {(ctx: any, name: string) => void} */
function claim(ctx, name) {
  authors.set(name, ctx[ROW])
  mirrorOnce(ctx, { kind: 'listener', event: 'prompt/assemble' }, assembling)
}

export class Prompt extends SystemPrompt {
  /** @param {any} section */
  section(section) {
    // The registry adds an empty persona of its own as it starts.
    if (section.text) claim(this.ctx, section.name)
    return super.section(section)
  }

  /** @param {any} context */
  context(context) {
    claim(this.ctx, context.name)
    return super.context(context)
  }
}

/** The row of each provider and single skill, by name. @type {Map<string, string | undefined>} */
const teachers = new Map()

/** @type {import('./events.js').Bridge} */
const listing = (row) => async (_, agent, signal) => {
  const view = { cwd: agent.session.header.cwd, scope: agent, signal }
  const isOwn = (/** @type {any} */ it) => teachers.get(teachers.has(`skill ${it.name}`) ? `skill ${it.name}` : it.provider) === row
  const skills = await Promise.all((await root.skills.list(view)).filter(isOwn).map((/** @type {any} */ it) => root.skills.get(it.name, view)))
  return skills.filter(Boolean).map(({ name, description, whenToUse, content, resourceBase, invocation }) => ({
    name,
    description: [description, whenToUse].filter(Boolean).join(' '),
    content,
    folder: resourceBase?.path,
    isUserOnly: invocation?.modelInvocable === false,
    isModelOnly: invocation?.userInvocable === false,
  }))
}

export class Skills extends SkillRegistry {
  /** @param {(control: any) => any} create */
  registerProvider(create) {
    mirrorOnce(this.ctx, { kind: 'skills' }, listing)
    return super.registerProvider((/** @type {any} */ control) => {
      const provider = create(control)
      teachers.set(provider.name, this.ctx[ROW])
      return provider
    })
  }

  /** @param {any} skill */
  register(skill) {
    mirrorOnce(this.ctx, { kind: 'skills' }, listing)
    teachers.set(`skill ${skill.name}`, this.ctx[ROW])
    return super.register(skill)
  }
}
