import prepare from 'dsh:prelude'
import { serve } from 'dsh:rpc'

serve(async (_method, { input }) => {
  // A prelude can return a promise that fails the run.
  const failure = prepare(input) ?? new Promise(() => {})
  const { default: run } = await import('code.ts')
  return { value: await Promise.race([run(), failure]) }
})
