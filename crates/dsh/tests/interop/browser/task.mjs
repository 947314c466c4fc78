// The project, and what the model does in it.

import { mkdirSync, writeFileSync } from 'node:fs'
import { bash, call, ERRAND } from './model.mjs'

export const [BROKEN, MENDED] = ['    return [total // people] * people', [
  '    share, rest = divmod(total, people)',
  '    return [share + (i < rest) for i in range(people)]',
].join('\n')]

const FILES = {
  'AGENTS.md': 'Money is always whole cents.\n',
  'src/split.py': `def split(total: int, people: int) -> list[int]:\n    """Shares of a bill, in cents."""\n${BROKEN}\n`,
  'test_split.py': 'from src.split import split\n\nassert sum(split(1000, 3)) == 1000, "a cent is lost"\nprint("1 passed")\n',
  'CHANGELOG.md': Array.from({ length: 200 }, (_, n) => `- 0.${n}: Round the shares of a bill alike.\n`).join(''),
}

export function makeProject() {
  mkdirSync('ledger/src', { recursive: true })
  for (const [name, text] of Object.entries(FILES)) writeFileSync(`ledger/${name}`, text)
}

/** @type {(...statuses: string[]) => import('./model.mjs').Reply} */
function todos(...statuses) {
  const steps = ['Reproduce the lost cent', 'Spread the remainder', 'Note it in the changelog']
  return call('todo_write', { todos: steps.map((content, at) => ({ content, status: statuses[at] })) })
}

/** @type {(held: Promise<unknown>) => import('./model.mjs').Reply[]} */
export const fix = (held) => [
  {
    thinking: 'The shares probably come from integer division.',
    calls: [['grep', { pattern: 'def split' }], ['read', { file_path: 'src/split.py' }]],
  },
  todos('completed', 'in_progress', 'pending'),
  {
    text: ['Integer division drops the remainder. I will hand it out a cent at a time.'],
    ...call('edit', { file_path: 'src/split.py', old_string: BROKEN, new_string: MENDED }),
  },
  bash('python3 -B test_split.py'),
  {
    text: [
      'Fixed. The first $r = t \\bmod n$ people pay one more cent, ',
      held,
      'so the shares always add up.\n\n| Bill | Before | After |\n|---|--:|--:|\n| `split(1000, 3)` | 999 | **1000** |\n',
    ],
  },
]

export const endless = bash('sleep 601')

export const explore = [
  { calls: [['read', { file_path: 'CHANGELOG.md' }], ['glob', { pattern: '*.py' }]] },
  call('subagent', { description: 'Find other divisions', prompt: ERRAND }),
  bash('sleep 600', { run_in_background: true }),
  call('ask_user_question', {
    questions: [{
      id: 'release',
      question: 'Which release should have the fix?',
      options: [{ label: 'Patch', description: 'Today, on its own' }, { label: 'Minor', description: 'With the rest' }],
    }],
  }),
  todos('completed', 'completed', 'completed'),
  { text: ['It goes into the patch release:\n\n```python\n# CHANGELOG.md\nrelease("0.200.1", fixes=1)\n```'] },
]

export const MARKUP = '<img src=x onerror=alert(1)><script>alert(1)</script>'

export const plan = [
  call('exit_plan_mode', { plan: '# Release 0.200.1\n\n1. Raise the version.\n2. Tag it.\n3. Publish the notes.' }),
  bash(`echo '${MARKUP}'`),
  { text: [`${MARKUP}\n\n![pixel](http://pixel.test/a.png) [link](javascript:alert(1))`] },
]
