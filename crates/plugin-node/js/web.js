// Providers of searches and pages, and routes that dsh's web server hands on.
import { Service } from '@deepseek-ai/cordis'
import { WebRuntime } from '@deepseek-ai/dsh-web'
import { Duplex, PassThrough } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { both, mirror } from './mirror.js'

export class Web extends WebRuntime {
  /** @param {any} provider */
  registerSearchProvider(provider) {
    const spec = { kind: 'searcher', provider: provider.id }
    return both(super.registerSearchProvider(provider), mirror(this.ctx, spec, (asked, _, signal) => provider.search(asked, signal)))
  }

  /** @param {any} provider */
  registerFetchProvider(provider) {
    const spec = { kind: 'fetcher', provider: provider.id }
    return both(super.registerFetchProvider(provider), mirror(this.ctx, spec, (asked, _, signal) => provider.fetch(asked, signal)))
  }
}

/**
 * Gives `handler` a real request and response, over a connection that exists only in memory.
 * @type {(handler: any) => import('./mirror.js').Handler}
 */
const serving = (handler) => async ({ method, path, query, headers, body }, _, signal) => {
  const http = await import('node:http')
  const [up, down] = [new PassThrough(), new PassThrough()]
  const inner = Object.assign(Duplex.from({ readable: up, writable: down }), { remoteAddress: '127.0.0.1' })
  const outer = /** @type {any} */ (Duplex.from({ readable: down, writable: up }))
  try {
    /** @type {import('node:http').IncomingMessage} */
    const response = await new Promise((resolve, reject) => {
      http.createServer((...pair) => Promise.resolve().then(() => handler(...pair)).catch(reject)).emit('connection', inner)
      const options = { method, path: query ? `${path}?${query}` : path, headers: Object.fromEntries(headers), signal }
      http.request({ ...options, createConnection: () => outer }, resolve).on('error', reject).end(Buffer.from(body, 'base64'))
    })
    return { status: response.statusCode, contentType: response.headers['content-type'], body: (await buffer(response)).toString('base64') }
  } finally {
    for (const end of [inner, outer]) end.on('error', () => undefined).destroy()
  }
}

export class WebServer extends Service {
  host = '127.0.0.1'
  port = 0

  /** @param {any} ctx */
  constructor(ctx) {
    super(ctx, 'webServer')
  }

  /** @param {any} route */
  register({ kind, path, handler }) {
    return mirror(this.ctx, { kind: 'route', path, isPrefix: kind === 'prefix' }, serving(handler))
  }

  // These two serve only a plugin's browser half, which dsh does not load.
  registerUpgrade = () => both()
  tapIndex = () => both()
}
