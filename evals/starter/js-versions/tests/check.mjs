import assert from 'node:assert/strict'

const { compare } = await import(`${process.cwd()}/versions.mjs`)

const previews = ['1', 'beta', 'beta.2', 'beta.11', 'beta.x', 'rc.1'].map((it) => `2.0.0-${it}`)
const rising = ['1.9.0', '1.10.0', ...previews, '2.0.0', '10.0.0']
for (const [i, a] of rising.entries()) {
  for (const [j, b] of rising.entries()) {
    assert.ok(Math.sign(compare(a, b)) === Math.sign(i - j), `${a} against ${b}`)
  }
}
console.log('Every check has run.')
