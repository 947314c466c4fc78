// Loads and unloads the plugin of each row, and says what it can and cannot do here.
import { resolveConfig } from '@deepseek-ai/cordis'
import { existsSync, readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { format } from 'node:util'
import { bridgeEvents, ENFORCING, heard, LACKING } from './events.js'
import { listen, methods, notify, warn } from './link.js'
import { mirror, owners, refusals, registered, root, ROW, settled } from './mirror.js'
import { learnProviders } from './models.js'
import { mountServices } from './services.js'
import { store, stored } from './settings.js'

const PENDING = 0
/** How long a row waits for another that may provide what it needs, once none is starting. */
const GRACE_MS = 200
/** How long a row that unloads waits for requests, such as the news that a turn has ended. */
const LAST_REQUESTS_MS = 2000

/** @type {Map<string, { fiber: any, hasBrowserHalf: boolean }>} */
const rows = new Map()
/** How often each file has been imported. @type {Map<string, number>} */
const loads = new Map()
/** @type {Set<Promise<unknown>>} */
const fetches = new Set()
let starting = 0

/** @typedef {(input: any, options?: any) => Promise<Response>} Fetch */
/** @type {Fetch} */
const fetchUnwatched = globalThis.fetch
/** @type {Fetch} */
globalThis.fetch = (input, options) => {
  const response = fetchUnwatched(input, options)
  const ended = response.catch(() => undefined).finally(() => fetches.delete(ended))
  fetches.add(ended)
  return response
}

/** @param {string} file */
async function pluginOf(file) {
  const count = loads.get(file) ?? 0
  loads.set(file, count + 1)
  const exported = await import(pathToFileURL(file).href + (count ? `?load=${count}` : ''))
  const plugin = exported.default?.default ?? exported.default ?? exported
  if (typeof plugin === 'function' || typeof plugin.apply === 'function') return plugin
  throw new Error(`${file} exports no plugin; export \`apply\``)
}

/** @type {(path: string) => boolean} */
function hasBrowserHalf(path) {
  const [folder, manifest] = [dirname(path), `${dirname(path)}/package.json`]
  if (existsSync(manifest)) return Boolean(JSON.parse(readFileSync(manifest, 'utf8').replace(/^\uFEFF/, '')).dsh?.client)
  return folder !== path && hasBrowserHalf(folder)
}

/** @type {(fiber: any) => string[]} */
const missing = (fiber) => (fiber.state === PENDING ? Object.keys(fiber.inject).filter((name) => !fiber.ctx.get(name)) : [])
/** @type {(names: Iterable<string>) => string} */
const listed = (names) => [...new Set(names)].map((name) => `\`${name}\``).join(', ')

/** What a row adds, and what it has to go without. @param {string} row */
function survey(row) {
  const own = [...registered.values()].filter((it) => it.row === row).map((it) => it.spec)
  const events = [...(heard.get(row) ?? [])].filter((name) => !name.startsWith('internal/'))
  const named = Object.entries({ tool: 'tools', command: 'commands', adapter: 'model providers', searcher: 'search providers', fetcher: 'fetch providers' })
    .map(([kind, label]) => [label, listed(own.filter((it) => it.kind === kind).map((it) => it.name ?? it.provider))])
    .concat([['listeners for', listed(events.filter((name) => !LACKING.includes(name)))]])
  const plain = Object.entries({ guard: 'a guard', skills: 'skills', 'prompt/assemble': 'prompt text' })
  const adds = [
    ...named.filter(([, names]) => names).map((it) => it.join(' ')),
    ...plain.filter(([kind]) => own.some((it) => it.kind === kind || it.event === kind)).map(([, label]) => label),
  ]
  const fibers = [...root.registry.values()].flatMap((runtime) => [...runtime.fibers]).filter((fiber) => fiber.ctx[ROW] === row)
  const [services, lacking] = [listed(fibers.flatMap(missing)), listed(events.filter((name) => LACKING.includes(name)))]
  const notes = [
    services && `part of it is off, since dsh lacks the services ${services}`,
    lacking && `it listens for ${lacking}, which dsh never sends`,
    rows.get(row)?.hasBrowserHalf && (adds.length > 0 ? 'its own UI is missing, since that is written for another client' : 'it only changes the look of another client, and does nothing here'),
  ]
  return { adds, notes: /** @type {string[]} */ (notes.filter(Boolean)), unenforced: events.filter((name) => ENFORCING.includes(name)) }
}

/** @param {string} row */
function findings(row) {
  const { adds, notes } = survey(row)
  const weak = notes.map((note) => ({ health: 'weak', what: `${row}: ${note}` }))
  return [{ health: 'fine', what: `${row}: it starts, and adds ${adds.join('; ') || 'nothing'}` }, ...weak].map((it) => ({ area: 'plugin', ...it }))
}

/** @type {(row: string, file: string, config: unknown) => Promise<any>} */
async function start(row, file, config) {
  starting++
  try {
    const plugin = await pluginOf(file)
    const owner = root.extend({ [ROW]: row }).plugin({ name: row, apply: () => undefined })
    rows.set(row, { fiber: owner, hasBrowserHalf: hasBrowserHalf(file) })
    await owner
    owners.set(row, owner.ctx)
    const fiber = owner.ctx.plugin(plugin, config ?? {})
    await fiber
    return { fiber }
  } finally {
    starting--
  }
}

methods['row/load'] = async ({ row, file, config }) => {
  const refused = /** @type {string[]} */ ([])
  refusals.set(row, refused)
  try {
    const { fiber } = await start(row, file, config)
    for (let isLast = false; missing(fiber).length > 0; ) {
      if (isLast && starting === 0) throw new Error(`it needs the services ${listed(missing(fiber))}, which dsh lacks`)
      isLast = starting === 0
      await sleep(GRACE_MS)
    }
    await fiber.await()
    await settled()
  } finally {
    refusals.delete(row)
  }
  if (refused.length > 0) throw new Error(refused.join('; '))
  const { notes, unenforced } = survey(row)
  if (unenforced.length > 0) warn(row, `dsh never sends ${listed(unenforced)}, so what it does there is not done`)
  if (notes.length === 0 || stored('told')[row] === String(notes)) return
  warn(row, `${notes.join('; ')}; \`dsh doctor\` repeats this`)
  store('told', row, String(notes))
}

methods['row/try'] = async ({ file, config }) => void resolveConfig(await pluginOf(file), config ?? {})

methods['row/unload'] = async ({ row }) => {
  await new Promise(setImmediate)
  await Promise.race([Promise.all(fetches), sleep(LAST_REQUESTS_MS)])
  const fiber = rows.get(row)?.fiber
  for (const table of [rows, owners, heard]) table.delete(row)
  await fiber?.dispose()
}

methods.initialize = async ({ config }) => {
  /** @type {(message: any) => void} */
  const log = ({ type, args, fiber }) => {
    const row = fiber?.deref()?.ctx[ROW]
    // A failed start is reported as that.
    const level = (type === 'error' || type === 'warn') && !refusals.has(row) ? 'warn' : 'debug'
    notify('log', { level, row, text: format(...args.map((/** @type {any} */ it) => it?.message ?? it)) })
  }
  root.logger.exporter({ levels: { default: 3 }, export: log })
  await mountServices(config)
  bridgeEvents()
  mirror(root, { kind: 'sessions' })
  mirror(root, { kind: 'checkup' }, () => [...rows.keys()].flatMap(findings))
  await Promise.all([learnProviders(), settled()])
}

listen()
