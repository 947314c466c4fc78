// The API of a script plugin, which exports `apply(ctx: Context, config)`.

declare module 'dsh' {
  export type Dispose = () => void
  export type Awaitable<T> = T | Promise<T>
  export interface TextBlock { type: 'text'; text: string }

  /** One run of a handler. Pass it to `fs`, `process` and `tools.call` to act with its session's rights. */
  export interface Exec {
    session: { id: string; cwd: string }
    signal: { aborted: boolean }
    /** Messages for the model: with its next request; the same, waking it; in a turn of their own. */
    agent: Record<'inject' | 'steer' | 'followup', (text: string) => Promise<void>>
  }

  export interface Tool<Parameters = object> {
    name: string
    description?: string
    /** A JSON Schema of type object. */
    parameters?: Parameters
    /** It changes nothing, so calls may overlap; the sandbox holds it to that. */
    readOnly?: boolean
    /** The arguments that hold its paths and its command, for rules, guards, hooks and cards. */
    touches?: { reads?: string[]; writes?: string[]; command?: string }
    timeoutMs?: number
    /** What the model reads; by default the value, as it is or as JSON. */
    output?: { schema?: object; render?(args: any, value: any): TextBlock[] }
    execute(args: any, exec: Exec): unknown
  }

  /** A tool whose parameters are a map from name to `{type, required?, description?}`. */
  export function defineTool(tool: Tool<Record<string, { type: string; required?: boolean; description?: string }>>): Tool

    /** A call, with what its tool has declared of it. Paths are absolute. */
  export interface Call {
    callId: string; name: string; arguments: any
    kind: 'read' | 'search' | 'edit' | 'run' | 'fetch' | 'program' | 'delegate' | 'checklist' | 'ask' | 'other'
    readOnly: boolean; reads: string[]; writes: string[]; command: string | null
  }
  export interface Result { content: TextBlock[]; value: unknown; isError: boolean }
  export type Verdict = { kind: 'allow' } | { kind: 'ask' | 'deny'; reason: string }

  export interface ModelRequest {
    provider: string; model: string; system: string | null; maxTokens?: number
    messages: { role: 'user' | 'assistant' | 'tool'; content: any[]; toolCallId?: string }[]
    tools: { name: string; description: string; parameters: object }[]
  }
  export type Chunk =
    | { type: 'text' | 'reasoning'; text: string }
    | { type: 'tool-call'; id?: string; name: string; arguments: string | object }
    | { type: 'usage'; inputTokens: number; outputTokens: number; totalTokens: number }
    | { type: 'finish'; reason?: 'stop' | 'max-tokens' }

  /** A piece of the web UI. Every string is shown as text. */
  export type Piece =
    | { heading: string } | { text: string } | { markdown: string } | { code: string } | { diff: string }
    | { table: string[][] }
    | { form: { action: string; submit: string; fields?: { name: string; label: string; value?: string }[] } }
  export interface Visit { language: 'en' | 'zh'; sessionId: string | null; params: Record<string, string> }

  export interface Services {
    ui: {
      /** A `route` is read at `/x/NAME`; an `action` is posted to there, and answers with a short message. */
      register(part: {
        place: 'tab' | 'panel' | 'settings' | 'welcome' | 'route' | 'action'; name: string; title?: string
        render(visit: Visit, exec: Exec): Awaitable<Piece[] | string>
      }): Dispose
      /** Draws the calls of a tool. `result` is null while the call runs. */
      card(card: {
        tool: string
        render(call: { arguments: any; result: string | null; isError: boolean }): Awaitable<{ summary: string; body?: Piece[] }>
      }): Dispose
    }
    tools: {
      register(tool: Tool): Dispose
      /** A string denies the call, with that reason. Nothing can overrule a guard. */
      guard(guard: (call: Call, exec: Exec) => Awaitable<Verdict | string | void>): Dispose
      /** From a tool: calls another through the whole pipeline, and gives its value. */
      call(name: string, args: object, exec: Exec): Promise<any>
    }
    commands: {
      register(command: {
        name: string; hint?: string; description?: string
        handler(args: string, exec: Exec): Awaitable<string | { prompt: string }>
      }): Dispose
    }
    systemPrompt: { section(section: { name: string; text: string }): Dispose }
    llm: {
      registerAdapter(providers: string | string[], adapter: { contextWindow?: number; stream(request: ModelRequest): AsyncIterable<Chunk> }): Dispose
    }
    /** JSON values that last across sessions, 256 KiB in all. `null` removes one. */
    storage: { get(key: string): Promise<any>; set(key: string, value: unknown): Promise<void> }
    /** Without `exec`, read-only. */
    fs: { read(path: string, exec?: Exec): Promise<string>; write(path: string, text: string, exec: Exec): Promise<void> }
    process: {
      run(command: string[], options?: { cwd?: string; input?: string; timeoutMs?: number }, exec?: Exec): Promise<{ exitCode: number | null; stdout: string; stderr: string }>
    }
  }

  export interface Context extends Services {
    get<Name extends keyof Services>(name: Name): Services[Name] | undefined
    /** Runs `start` now, and what it returns at unload. */
    effect(start: () => (() => unknown) | void): Dispose
    setTimeout(run: () => void, ms: number): Dispose
    setInterval(run: () => void, ms: number): Dispose
    logger: Record<'debug' | 'info' | 'warn' | 'error', (...values: unknown[]) => void>
    on(event: 'tools/pre-execute', listener: (call: Call & Exec, next: () => Promise<Verdict>) => Awaitable<Verdict | void>): Dispose
    on(event: 'tools/post-execute', listener: (call: Call & Exec & { result: Result }, next: () => Promise<Result>) => Awaitable<Partial<Result> | { kind: 'block'; reason: string } | void>): Dispose
    on(event: 'tools/result', listener: (call: Exec & { callId: string; name: string; result: Result }) => unknown): Dispose
    on(event: 'agent/pre-step', listener: (step: Exec & { input: any[] }, next: () => Promise<object>) => Awaitable<{ context?: string } | { kind: 'reject'; reason: string } | void>): Dispose
    on(event: 'agent/started' | 'agent/turn-stopping' | 'agent/turn-ending', listener: (exec: Exec) => unknown): Dispose
  }
}
