// Checks the version of Node, makes every plugin share the pinned packages, and starts the host.
import module from 'node:module'

const [major = 0, minor = 0] = process.versions.node.split('.').map(Number)
if (major * 100 + minor < 2006) {
  console.error(`this plugin needs Node 22, and the node on PATH is ${process.version}; install a newer one`)
  process.exit(1)
}

// Node 20 has neither of these, and is what some distributions still ship.
if (module.registerHooks) module.registerHooks(await import('./resolve.js'))
else module.register('./resolve.js', import.meta.url)
Object.assign(Promise, { withResolvers: Promise.withResolvers ?? (await import('./link.js')).deferred })

await import('./link.js')
await import('./rows.js')
