// Starts dsh and the browser. The arguments are dsh, Chromium or Firefox, and a dummy key.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'

const [dsh, executablePath] = process.argv.slice(2)
export const key = process.argv[4]
export const isFirefox = /firefox[^/]*$/.test(executablePath)
const servers = []
process.on('exit', () => servers.forEach((server) => server.kill()))

export function startBrowser() {
  const { chromium, firefox } = createRequire(import.meta.url)('playwright-core')
  // That channel drives a stock Firefox, over WebDriver BiDi.
  return isFirefox ? firefox.launch({ executablePath, channel: 'moz-firefox' }) : chromium.launch({ executablePath })
}

/** @param {string} cwd @param {{ url: string }} model @param {object} [variables] */
export async function startServer(cwd, model, variables) {
  const env = { ...process.env, ...variables, DEEPSEEK_BASE_URL: model.url }
  const server = spawn(dsh, ['web', '--port', '0', '--no-open'], { cwd, env, stdio: ['ignore', 'pipe', 2] })
  servers.push(server)
  const entrance = String(await once(server.stdout, 'data')).match(/http\S+/)[0]
  return { entrance, stop: () => server.kill() }
}
