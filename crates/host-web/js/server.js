// Asks the server. The token is in this origin's storage, which no other port can read.

const KEY = 'dsh-token'

export const token = () => localStorage.getItem(KEY) ?? ''

/** @type {(token: string) => void} */
export const keepToken = (token) => localStorage.setItem(KEY, token)

/** With a `body`, it is a POST. @type {(url: string, headers?: Record<string, string>, body?: BodyInit) => Promise<Response>} */
export const request = (url, headers, body) =>
  fetch(url, { method: body ? 'POST' : 'GET', headers: { ...headers, 'x-dsh-token': token() }, body })

/** Returns whether it was a file to save. @type {(response: Response) => Promise<boolean>} */
export async function save(response) {
  const download = response.headers.get('content-disposition')?.match(/filename="(.*)"/)?.[1]
  if (!download) return false
  const href = URL.createObjectURL(await response.blob())
  Object.assign(document.createElement('a'), { href, download }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
  return true
}
