// Node's hook for finding modules.
import { existsSync } from 'node:fs'

/** @type {(specifier: string, context: any, next: (specifier: string, context: any) => any) => any} */
export function resolve(specifier, context, next) {
  const scoped = specifier.match(/^@deepseek-ai\/[\w-]+/)?.[0]
  // A second copy of the kernel or a registry would not know the first one's symbols.
  if (scoped && existsSync(new URL(`../node_modules/${scoped}`, import.meta.url))) {
    return next(specifier, { ...context, parentURL: import.meta.url })
  }
  // A plugin that is loaded again gets its own files anew too.
  const version = context.parentURL?.match(/\?load=\d+$/)?.[0]
  const isOwn = version && /^\..*\.m?[jt]s$/.test(specifier)
  return next(isOwn ? specifier + version : specifier, context)
}
