// Plugins' settings and keys. What they change is kept with their data.
import { CredentialProvider } from '@deepseek-ai/dsh-credentials'
import { SettingsProvider } from '@deepseek-ai/dsh-settings'
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { describe } from './link.js'
import { mirror, root } from './mirror.js'

const VERSION = 1

/** @type {(name: string) => string} */
const place = (name) => `${process.env.HOME}/../${name}.json`

/** @type {(name: string) => Record<string, any>} */
export function stored(name) {
  if (!existsSync(place(name))) return {}
  try {
    const { version, values } = JSON.parse(readFileSync(place(name), 'utf8').replace(/^\uFEFF/, ''))
    if (version === VERSION) return values
    throw new Error(`it has version ${version}; upgrade dsh`)
  } catch (error) {
    throw new Error(`${place(name)} cannot be read: ${describe(error)}`)
  }
}

/** @type {(name: string, key: string, value: unknown) => void} */
export function store(name, key, value) {
  const draft = `${place(name)}.${process.pid}`
  writeFileSync(draft, JSON.stringify({ version: VERSION, values: { ...stored(name), [key]: value } }, null, 2), { mode: 0o600 })
  renameSync(draft, place(name))
}

/** Each value that is no object, with its path. @type {(schema: any, value: any, path?: string[]) => [string[], any, any][]} */
function leaves(schema, value, path = []) {
  if (schema.type !== 'object') return [[path, schema, value]]
  return Object.entries(schema.dict).flatMap(([key, part]) => leaves(part, value?.[key], [...path, key]))
}

/** @type {(schema: any) => boolean} */
const isSecret = (schema) => schema.meta?.role === 'secret'
/** @type {(schema: any, value: unknown) => string} */
const written = (schema, value) => (isSecret(schema) || value === undefined ? '' : typeof value === 'string' ? value : JSON.stringify(value))

/** @type {(schema: any, text: string) => unknown} */
function typed(schema, text) {
  try {
    return schema.type === 'string' ? text : JSON.parse(text)
  } catch {
    return text
  }
}

/** Adds a page to the settings of the web UI. @type {(ctx: any, section: string, schema: any) => void} */
function draw(ctx, section, schema) {
  const name = `plugin-${section.toLowerCase().replace(/[^a-z0-9]/g, '-')}`.slice(0, 64)
  const now = () => leaves(schema, root.settings.get(section))
  mirror(ctx, { kind: 'ui', place: 'settings', name, title: section }, () => {
    const fields = now().map(([path, part, value]) => {
      const about = isSecret(part) ? 'secret; leave it empty to keep it' : part.meta?.description
      return { name: `.${path.join('.')}`, label: path.join('.') + (typeof about === 'string' ? ` (${about})` : ''), value: written(part, value) }
    })
    return [{ form: { action: name, submit: 'Save', fields } }]
  })
  mirror(ctx, { kind: 'ui', place: 'action', name }, async ({ params }) => {
    const changes = now().flatMap(([path, part, value]) => {
      const text = params[`.${path.join('.')}`]
      if (text === undefined || text === written(part, value)) return []
      return [text === '' && part.type !== 'string' ? { op: 'unset', path } : { op: 'set', path, value: typed(part, text) }]
    })
    await root.settings.mutate(section, changes)
    return 'Saved.'
  })
}

export class Settings extends SettingsProvider {
  writable = true

  /** @param {any} ctx @param {object} usual The sections of the user's `settings.yaml`. */
  constructor(ctx, usual) {
    super(ctx)
    this.usual = usual
  }

  async load() {
    return { ...this.usual, ...stored('settings') }
  }

  /** @type {(section: string, values: object) => Promise<void>} */
  async persist(section, values) {
    store('settings', section, values)
  }

  /** @type {(section: string, schema: any, options?: object) => unknown} */
  register(section, schema, options) {
    const scope = super.register(section, schema, options)
    draw(this.ctx, section, schema)
    return scope
  }
}

/** The process has only the keys that the user has granted, and those that plugins have stored. */
export class Credentials extends CredentialProvider {
  /** @param {string} name */
  async resolve(name) {
    const value = process.env[name] || stored('credentials')[name]
    return value ? { value, source: process.env[name] ? 'env' : 'file' } : undefined
  }

  /** @param {string} name */
  async describe(name) {
    const found = await this.resolve(name)
    return { configured: Boolean(found), source: found?.source, writable: !process.env[name] }
  }

  /** @type {(name: string, value?: string) => Promise<void>} */
  async set(name, value) {
    store('credentials', name, value)
    this.notifyUpdated(name)
  }

  /** @param {string} name */
  unset(name) {
    return this.set(name)
  }
}
