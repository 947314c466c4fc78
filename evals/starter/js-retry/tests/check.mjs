import assert from 'node:assert/strict'

const { retry } = await import(`${process.cwd()}/retry.mjs`)

/** @param {number} failures */
function flaky(failures) {
  let calls = 0
  return async () => {
    if (++calls <= failures) throw new Error(`failure ${calls}`)
    return calls
  }
}

assert.equal(await retry(flaky(2), 3), 3)

/** @type {string[]} */
const heard = []
const hear = (/** @type {Error} */ error) => heard.push(error.message)
await assert.rejects(retry(flaky(9), 3, hear), /failure 3/)
assert.deepEqual(heard, ['failure 1', 'failure 2'])
console.log('Every check has run.')
